#version 460
#extension GL_EXT_ray_query : require
// Shows how far the scene is behind the plane z = 1: white at that plane, and black from z = -3 on.
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

void main() {
    vec3 origin = vec3(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, 1.0);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsNoneEXT, 0xff, origin, 0.0, vec3(0.0, 0.0, -4.0), 1.0);
    while (rayQueryProceedEXT(query)) {}
    bool isHit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
    color = vec4(vec3(isHit ? 1.0 - rayQueryGetIntersectionTEXT(query, true) : 0.0), 1.0);
}
