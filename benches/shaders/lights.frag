// An alpha-tested surface whose texture differs by primitive, lit by a list of point lights.
#version 450
#extension GL_EXT_nonuniform_qualifier : require

struct Light { vec3 position; float reach; vec3 color; };

layout(push_constant) uniform Constants { vec3 eye; uint light_count; };
layout(binding = 2) readonly buffer Lights { Light lights[]; };
layout(binding = 3) uniform sampler2D albedos[16];

layout(location = 0) in vec3 world_position;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec2 surface;
layout(location = 3) flat in uint material;

layout(location = 0) out vec4 color;

void add_light(Light light, vec3 normal, inout vec3 diffuse, inout vec3 specular) {
    vec3 offset = light.position - world_position;
    float falloff = 1.0 - length(offset) / light.reach;
    if (falloff <= 0.0)
        return;
    vec3 towards = normalize(offset);
    vec3 halfway = normalize(towards + normalize(eye - world_position));
    diffuse += light.color * falloff * max(dot(normal, towards), 0.0);
    specular += light.color * falloff * pow(max(dot(normal, halfway), 0.0), 32.0);
}

void main() {
    vec4 albedo = texture(albedos[nonuniformEXT(material)], surface);
    if (albedo.a < 0.5)
        discard;
    vec3 normal = normalize(gl_FrontFacing ? world_normal : -world_normal);
    vec3 diffuse = vec3(0.03), specular = vec3(0.0);
    for (uint i = 0; i < light_count; i++)
        add_light(lights[i], normal, diffuse, specular);
    color = vec4(albedo.rgb * diffuse + specular, 1.0);
}
