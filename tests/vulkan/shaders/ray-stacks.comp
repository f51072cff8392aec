#version 460
#extension GL_EXT_ray_query : require
// Two queries that take turns, and a third after them, beside shared memory of any size. Use --target-env vulkan1.2.
layout(local_size_x = 10, local_size_y = 5) in;
layout(constant_id = 0) const uint WORDS = 50;
layout(binding = 0) buffer Results { ivec4 results[]; };
layout(binding = 1) uniform accelerationStructureEXT scene;
shared uint kept[WORDS];

void start(rayQueryEXT query, float z, float way) {
    vec3 origin = vec3(vec2(gl_LocalInvocationID.xy) / 32 + 0.1, z);
    rayQueryInitializeEXT(query, scene, 0, 0xff, origin, 0, vec3(0, 0, way), 1000);
}

// Adds a number that only this candidate has.
bool step(rayQueryEXT query, inout int sum) {
    if (!rayQueryProceedEXT(query)) {
        return false;
    }
    sum += 65536 + 64 * rayQueryGetIntersectionInstanceIdEXT(query, false)
        + rayQueryGetIntersectionPrimitiveIndexEXT(query, false);
    return true;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    // Its ends are what a stack could reach.
    kept[lane] = kept[WORDS - 1 - lane] = 7;
    barrier();

    ivec4 result = ivec4(0);
    rayQueryEXT up, down, last;
    start(up, -1, 1);
    start(down, 500, -1);
    for (bool ups = true, downs = true; ups || downs;) {
        ups = ups && step(up, result.x);
        downs = downs && step(down, result.y);
    }
    // Its range shrinks on the way.
    start(last, -1, 1);
    while (rayQueryProceedEXT(last)) {
        if (rayQueryGetIntersectionTEXT(last, false) > float(2 * lane) + 0.5) {
            rayQueryConfirmIntersectionEXT(last);
        } else {
            result.z += 65536;
        }
    }
    result.z += int(round(rayQueryGetIntersectionTEXT(last, true)));

    barrier();
    result.w = int(kept[49 - lane] + kept[WORDS - 50 + lane]);
    results[lane] = result;
}
