#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_GOOGLE_include_directive : require

#include "hit.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    vec3 corners[3] = gl_HitTriangleVertexPositionsEXT;
    hit = Hit(normalize(cross(corners[1] - corners[0], corners[2] - corners[0])), gl_HitTEXT, gl_GeometryIndexEXT);
}
