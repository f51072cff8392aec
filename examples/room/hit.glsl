// The payload. A miss has a negative distance.
struct Hit {
    vec3 normal;
    float t;
    uint geometry;
};
