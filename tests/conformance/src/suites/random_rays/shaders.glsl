#version 460
#extension GL_EXT_ray_query : enable
#extension GL_EXT_ray_tracing : enable
#extension GL_EXT_ray_flags_primitive_culling : enable
#extension GL_EXT_scalar_block_layout : require

struct Ray { vec3 origin; float tMin; vec3 direction; float tMax; uint flags, mask, leniency; };
struct Hit { uint kind, instance, custom, record, geometry, primitive, front; float t; vec2 weights; uint seen; };
struct Payload { Hit hit; uint leniency; };

layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1, scalar) readonly buffer Rays { Ray rays[]; };
layout(binding = 2) readonly buffer Spheres { vec4 spheres[]; };
layout(binding = 3, scalar) writeonly buffer Hits { Hit hits[]; };
// The flags of all rays, or all ones if each has its own.
layout(constant_id = 0) const uint FLAGS = ~0u;

const Hit MISS = Hit(0, 0, 0, 0, 0, 0, 0, 0.0, vec2(0.0), 0);

// What becomes of a candidate that is not opaque.
bool accepts(uint leniency, uint instance, uint geometry, uint primitive, inout uint seen) {
    uint hash = ((instance * 4 + geometry) * 256 + primitive + 1) * 0x9e3779b1u;
    seen += hash;
    return hash >> 30 < leniency;
}

// Where a ray enters the sphere in a box, or -1.
float enter(vec3 origin, vec3 direction, uint custom, uint geometry, uint primitive) {
    vec4 sphere = spheres[((custom & 3) * 4 + geometry) * 256 + primitive];
    float square = dot(direction, direction), nearest = dot(sphere.xyz - origin, direction) / square;
    vec3 gap = origin + nearest * direction - sphere.xyz;
    float inside = sphere.w * sphere.w - dot(gap, gap);
    return inside > 0.0 ? nearest - sqrt(inside / square) : -1.0;
}

#ifdef COMP
layout(local_size_x = 96) in;
layout(primitive_culling);

void main() {
    Ray ray = rays[gl_GlobalInvocationID.x];
    rayQueryEXT q;
    rayQueryInitializeEXT(q, scene, FLAGS == ~0u ? ray.flags : FLAGS, ray.mask, ray.origin, ray.tMin, ray.direction, ray.tMax);
    Hit hit = MISS;
    while (rayQueryProceedEXT(q)) {
        uint instance = rayQueryGetIntersectionInstanceIdEXT(q, false);
        uint geometry = rayQueryGetIntersectionGeometryIndexEXT(q, false);
        uint primitive = rayQueryGetIntersectionPrimitiveIndexEXT(q, false);
        if (rayQueryGetIntersectionTypeEXT(q, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
            if (accepts(ray.leniency, instance, geometry, primitive, hit.seen)) {
                rayQueryConfirmIntersectionEXT(q);
            }
            continue;
        }
        vec3 origin = rayQueryGetIntersectionObjectRayOriginEXT(q, false);
        vec3 direction = rayQueryGetIntersectionObjectRayDirectionEXT(q, false);
        float t = enter(origin, direction, rayQueryGetIntersectionInstanceCustomIndexEXT(q, false), geometry, primitive);
        float limit = rayQueryGetIntersectionTypeEXT(q, true) == 0 ? ray.tMax : rayQueryGetIntersectionTEXT(q, true);
        if (t >= ray.tMin && t <= limit) {
            if (rayQueryGetIntersectionCandidateAABBOpaqueEXT(q) || accepts(ray.leniency, instance, geometry, primitive, hit.seen)) {
                rayQueryGenerateIntersectionEXT(q, t);
            }
        }
    }
    hit.kind = rayQueryGetIntersectionTypeEXT(q, true);
    if (hit.kind != 0) {
        hit.instance = rayQueryGetIntersectionInstanceIdEXT(q, true);
        hit.custom = rayQueryGetIntersectionInstanceCustomIndexEXT(q, true);
        hit.record = rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(q, true);
        hit.geometry = rayQueryGetIntersectionGeometryIndexEXT(q, true);
        hit.primitive = rayQueryGetIntersectionPrimitiveIndexEXT(q, true);
        hit.t = rayQueryGetIntersectionTEXT(q, true);
    }
    if (hit.kind == 1) {
        hit.front = uint(rayQueryGetIntersectionFrontFaceEXT(q, true));
        hit.weights = rayQueryGetIntersectionBarycentricsEXT(q, true);
    }
    hits[gl_GlobalInvocationID.x] = hit;
}
#endif

#ifdef RGEN
layout(location = 0) rayPayloadEXT Payload payload;
layout(primitive_culling);

void main() {
    Ray ray = rays[gl_LaunchIDEXT.x];
    payload = Payload(MISS, ray.leniency);
    // One of the shaders must replace it.
    payload.hit.kind = 3;
    traceRayEXT(scene, FLAGS == ~0u ? ray.flags : FLAGS, ray.mask, 0, 0, 0, ray.origin, ray.tMin, ray.direction, ray.tMax, 0);
    hits[gl_LaunchIDEXT.x] = payload.hit;
}
#endif

#ifdef RMISS
layout(location = 0) rayPayloadInEXT Payload payload;

void main() {
    payload.hit.kind = 0;
}
#endif

#ifdef RCHIT
layout(location = 0) rayPayloadInEXT Payload payload;
layout(shaderRecordEXT) buffer Record { uint record; };
hitAttributeEXT vec2 weights;

void main() {
    uint kind = gl_HitKindEXT == 0 ? 2 : 1, front = uint(gl_HitKindEXT == gl_HitKindFrontFacingTriangleEXT);
    payload.hit = Hit(kind, gl_InstanceID, gl_InstanceCustomIndexEXT, record, gl_GeometryIndexEXT, gl_PrimitiveID, front, gl_HitTEXT, weights, 0);
}
#endif

#ifdef RAHIT
layout(location = 0) rayPayloadInEXT Payload payload;

void main() {
    if (!accepts(payload.leniency, gl_InstanceID, gl_GeometryIndexEXT, gl_PrimitiveID, payload.hit.seen)) {
        ignoreIntersectionEXT;
    }
}
#endif

#ifdef RINT
hitAttributeEXT vec2 weights;

void main() {
    weights = vec2(0.0);
    float t = enter(gl_ObjectRayOriginEXT, gl_ObjectRayDirectionEXT, gl_InstanceCustomIndexEXT, gl_GeometryIndexEXT, gl_PrimitiveID);
    reportIntersectionEXT(t, 0);
}
#endif
