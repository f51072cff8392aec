#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_GOOGLE_include_directive : require
// The path tracer, with ray queries.
layout(local_size_x = 8, local_size_y = 8) in;

#include "paths.glsl"

bool trace(vec3 origin, vec3 direction, out float t, out vec3 normal, out uint geometry) {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, origin, NEAR, direction, FAR);
    while (rayQueryProceedEXT(query)) {}
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
        return false;
    }
    vec3 corners[3];
    rayQueryGetIntersectionTriangleVertexPositionsEXT(query, true, corners);
    t = rayQueryGetIntersectionTEXT(query, true);
    normal = normalize(cross(corners[1] - corners[0], corners[2] - corners[0]));
    geometry = rayQueryGetIntersectionGeometryIndexEXT(query, true);
    return true;
}

bool isBlocked(vec3 origin, vec3 direction, float tMax) {
    rayQueryEXT query;
    const uint flags = gl_RayFlagsOpaqueEXT | gl_RayFlagsTerminateOnFirstHitEXT;
    rayQueryInitializeEXT(query, scene, flags, 0xff, origin, NEAR, direction, tMax);
    while (rayQueryProceedEXT(query)) {}
    return rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
}

void main() {
    render(gl_GlobalInvocationID.xy);
}
