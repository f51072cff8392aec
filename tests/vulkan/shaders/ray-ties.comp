#version 460
#extension GL_EXT_ray_query : require
// Rays start inside many boxes, and take only some triangles, so that their range shrinks by steps. Each gives the
// index of its hit plus 1, and the number of candidates before that. Use --target-env vulkan1.2.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Results { uvec4 results[]; };
layout(binding = 1) uniform accelerationStructureEXT scene;

void main() {
    uint lane = gl_LocalInvocationIndex;
    vec3 origin = vec3(lane & 3, lane >> 2 & 3, lane >> 4) / 4 - 0.4;
    vec3 direction = vec3(lane % 3 - 0.9, lane % 5 - 1.9, lane % 7 - 2.9);
    const uint KINDS = 4;

    rayQueryEXT query;
    float met[128];
    uint count = 0;
    rayQueryInitializeEXT(query, scene, 0, 0xff, origin, 0, direction, 100);
    while (rayQueryProceedEXT(query)) {
        met[count++] = rayQueryGetIntersectionTEXT(query, false);
        if (rayQueryGetIntersectionPrimitiveIndexEXT(query, false) % KINDS == lane % KINDS) {
            rayQueryConfirmIntersectionEXT(query);
        }
    }
    float hit = rayQueryGetIntersectionTEXT(query, true);
    uint nearer = 0;
    for (uint i = 0; i < count; i++) {
        nearer += uint(met[i] < hit);
    }
    results[lane] = uvec4(rayQueryGetIntersectionTypeEXT(query, true) * (1 + rayQueryGetIntersectionPrimitiveIndexEXT(query, true)), nearer, 0, 0);
}
