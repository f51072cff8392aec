#version 460
#extension GL_EXT_ray_tracing : require
struct Payload { uint depth, sum; float tiny; };
layout(constant_id = 0) const bool RECURS = true;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(shaderRecordEXT) buffer Record { uint weight; };
layout(location = 0) rayPayloadInEXT Payload payload;
hitAttributeEXT vec2 attributes;

void main() {
    uint own = weight + gl_HitKindEXT / 2 + uint(gl_HitTEXT + 8 * attributes.x + 0.5) + payload.depth;
    if (RECURS) {
        if (payload.depth > 0) {
            payload.depth--;
            traceRayEXT(scene, 0, 0xff, 0, 0, 0, gl_WorldRayOriginEXT, 0, gl_WorldRayDirectionEXT, 100, 0);
        }
    }
    payload.sum = 3 * payload.sum + own;
}
