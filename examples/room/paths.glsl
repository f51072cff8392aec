// A path tracer for room.obj. Each object of that file is one geometry, whose index picks its colour.
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1, rgba8) uniform writeonly image2D picture;
layout(constant_id = 0) const uint SAMPLES = 4;
layout(constant_id = 1) const uint BOUNCES = 3;

const float NEAR = 1e-3, FAR = 100.0, TAU = 6.2831853;
const vec3 LAMP = vec3(0.0, 0.95, 0.1), GLOW = vec3(1.3, 1.2, 1.0);
const vec3 COLORS[] = {vec3(0.75), vec3(0.75, 0.2, 0.15), vec3(0.2, 0.6, 0.25), vec3(0.85, 0.65, 0.2), vec3(0.25, 0.4, 0.8)};

// The shader that includes this file defines both.
bool trace(vec3 origin, vec3 direction, out float t, out vec3 normal, out uint geometry);
bool isBlocked(vec3 origin, vec3 direction, float tMax);

float random(inout uint state) {
    state = state * 1664525u + 1013904223u;
    state ^= state >> 15;
    return float(state >> 8) / 16777216.0;
}

vec3 radiance(vec3 origin, vec3 direction, inout uint state) {
    vec3 light = vec3(0.0), weight = vec3(1.0);
    for (uint bounce = 0; bounce < BOUNCES; bounce++) {
        float t;
        vec3 normal;
        uint geometry;
        if (!trace(origin, direction, t, normal, geometry)) {
            break;
        }
        normal = faceforward(normal, direction, normal);
        origin += t * direction;
        weight *= COLORS[geometry % COLORS.length()];

        vec3 toLamp = LAMP + 0.5 * vec3(random(state) - 0.5, 0.0, random(state) - 0.5) - origin;
        float range = length(toLamp), facing = dot(normal, toLamp) / range;
        if (facing > 0.0 && !isBlocked(origin, toLamp / range, range)) {
            light += weight * GLOW * facing * max(toLamp.y, 0.0) / (range * range * range + 0.1);
        }

        // A point on a sphere that touches the surface gives a cosine-weighted direction.
        float z = 2.0 * random(state) - 1.0, angle = TAU * random(state);
        direction = normalize(1.001 * normal + vec3(sqrt(1.0 - z * z) * vec2(cos(angle), sin(angle)), z));
    }
    return light;
}

void render(uvec2 pixel) {
    vec2 size = vec2(imageSize(picture));
    uint state = (pixel.x * 7919u + 1u) * (pixel.y * 104729u + 12345u);
    vec3 sum = vec3(0.0);
    for (uint path = 0; path < SAMPLES; path++) {
        vec2 place = (2.0 * (vec2(pixel) + vec2(random(state), random(state))) - size) / size.y;
        sum += radiance(vec3(0.0, 0.0, 3.4), normalize(vec3(place.x, -place.y, -2.5)), state);
    }
    imageStore(picture, ivec2(pixel), vec4(sqrt(sum / float(SAMPLES)), 1.0));
}
