#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_EXT_descriptor_heap : require
#extension GL_EXT_nonuniform_qualifier : require
// Each lane takes its structure from the heap, and reads its hit even if it has none. Use --target-env vulkan1.2.
layout(local_size_x = 3) in;
layout(descriptor_heap) buffer Results { vec4 values[]; } results[];
layout(descriptor_heap) uniform accelerationStructureEXT scenes[];

void main() {
    uint lane = gl_LocalInvocationIndex;
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scenes[1 + lane], gl_RayFlagsOpaqueEXT, 0xff, vec3(0.2, 0.2, -1), 0, vec3(0, 0, 1), 9);
    rayQueryProceedEXT(query);
    vec3 corners[3];
    rayQueryGetIntersectionTriangleVertexPositionsEXT(query, true, corners);
    results[0].values[lane] = vec4(
        rayQueryGetIntersectionTEXT(query, true),
        rayQueryGetIntersectionObjectToWorldEXT(query, true)[3].z,
        rayQueryGetIntersectionPrimitiveIndexEXT(query, true),
        corners[1].x);
}
