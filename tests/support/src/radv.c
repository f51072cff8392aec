// Compiles Vulkan shaders with RADV, which needs no GPU for that, and says what each cost.
//
// The arguments are the wave size and `statistics`, `timing` or `listing`. The first line of output
// names the driver, and says whether it has mesh shaders.
// Each line of input is `STAGES BINDINGS TOPOLOGY PATCH_POINTS`, then `STAGE ENTRY PATH` for each stage and `SET BINDING
// TYPE ELEMENTS` for each binding. It is answered with a line of tab-separated `NAME=VALUE` pairs, in which `Stages`
// starts those of each executable. Stages, topologies and types are Vulkan's numbers.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

enum { MAX_SETS = 32, MAX_BINDINGS = 256, LOCATIONS = 32, TARGETS = 8, MAX_STATISTICS = 64, MAX_TEXTS = 8 };
enum { MAX_STAGES = 16, MAX_EXTENSIONS = 512 };

struct request {
    VkPipelineShaderStageCreateInfo stages[MAX_STAGES];
    unsigned stage_count, topology, patch_points;
    VkPipelineLayout layout;
};

static PFN_vkGetInstanceProcAddr find;
static VkInstance instance;
static VkDevice device;
static VkShaderStageFlags sizable_stages;
static uint32_t lanes, push_bytes;

#define VK(name) ((PFN_vk##name)find(instance, "vk" #name))
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "cannot %s\n", what);
        exit(1);
    }
}

// Every feature is on but robust access and the queries of mesh shaders, which Wavesmith's default state lacks too.
static void start_driver(void) {
    void *driver = dlopen("libvulkan_radeon.so", RTLD_NOW);
    require(driver != NULL, "load libvulkan_radeon.so");
    find = (PFN_vkGetInstanceProcAddr)dlsym(driver, "vk_icdGetInstanceProcAddr");
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    require(VK(CreateInstance)(&instance_info, NULL, &instance) == VK_SUCCESS, "create an instance");
    VkPhysicalDevice gpu;
    uint32_t count = 1;
    require(VK(EnumeratePhysicalDevices)(instance, &count, &gpu) >= 0 && count, "find this processor in this Mesa");

    VkPhysicalDeviceVulkan13Properties limits = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES)};
    VkPhysicalDeviceVulkan12Properties names = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES), .pNext = &limits};
    VkPhysicalDeviceProperties2 properties = {TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &names};
    VK(GetPhysicalDeviceProperties2)(gpu, &properties);
    sizable_stages = limits.requiredSubgroupSizeStages;
    push_bytes = properties.properties.limits.maxPushConstantsSize;

    static VkExtensionProperties known[MAX_EXTENSIONS];
    count = MAX_EXTENSIONS;
    VK(EnumerateDeviceExtensionProperties)(gpu, NULL, &count, known);
    int has_mesh = 0, has_rays = 0;
    while (count--) {
        has_mesh |= strcmp(known[count].extensionName, VK_EXT_MESH_SHADER_EXTENSION_NAME) == 0;
        has_rays |= strcmp(known[count].extensionName, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME) == 0;
    }

    printf("%s\t%d\n", names.driverInfo, has_mesh);

    VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
        TYPE(PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR)};
    VkPhysicalDeviceRayQueryFeaturesKHR queries = {TYPE(PHYSICAL_DEVICE_RAY_QUERY_FEATURES_KHR), .pNext = &structures};
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {TYPE(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR),
                                                          .pNext = &queries};
    VkPhysicalDeviceMeshShaderFeaturesEXT mesh = {TYPE(PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT),
                                                  .pNext = has_rays ? &rays : NULL};
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
        TYPE(PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT), .pNext = has_mesh ? &mesh : NULL};
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), .pNext = &libraries};
    VkPhysicalDeviceVulkan13Features third = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), .pNext = &statistics};
    VkPhysicalDeviceVulkan12Features second = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &third};
    VkPhysicalDeviceVulkan11Features first = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .pNext = &second};
    VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &first};
    VK(GetPhysicalDeviceFeatures2)(gpu, &features);
    features.features.robustBufferAccess = VK_FALSE;
    third.robustImageAccess = VK_FALSE;
    mesh.meshShaderQueries = VK_FALSE;

    const char *extensions[] = {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME,
                                VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME,
                                VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME, VK_EXT_MESH_SHADER_EXTENSION_NAME,
                                VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME, VK_KHR_RAY_QUERY_EXTENSION_NAME,
                                VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME};
    uint32_t extension_count = !has_mesh ? 3 : has_rays ? 7 : 4;
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device_info = {TYPE(DEVICE_CREATE_INFO),   .pNext = &features,
                                      .queueCreateInfoCount = 1,  .pQueueCreateInfos = &queue,
                                      .enabledExtensionCount = extension_count, .ppEnabledExtensionNames = extensions};
    require(VK(CreateDevice)(gpu, &device_info, NULL, &device) == VK_SUCCESS, "create a device");
}

// Reads the bindings from the input. The objects live until the program ends.
static VkPipelineLayout read_layout(VkShaderStageFlags stage, unsigned count) {
    static VkDescriptorSetLayoutBinding bindings[MAX_SETS][MAX_BINDINGS];
    uint32_t lengths[MAX_SETS] = {0}, set_count = 0;
    while (count--) {
        unsigned set, number, type, elements;
        require(scanf("%u %u %u %u", &set, &number, &type, &elements) == 4, "read a binding");
        require(set < MAX_SETS && lengths[set] < MAX_BINDINGS, "hold so many bindings");
        bindings[set][lengths[set]++] = (VkDescriptorSetLayoutBinding){number, type, elements, stage, NULL};
        set_count = set < set_count ? set_count : set + 1;
    }
    VkDescriptorSetLayout sets[MAX_SETS];
    for (uint32_t set = 0; set < set_count; set++) {
        VkDescriptorSetLayoutCreateInfo info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = lengths[set],
                                                .pBindings = bindings[set]};
        require(VK(CreateDescriptorSetLayout)(device, &info, NULL, &sets[set]) == VK_SUCCESS, "create a set layout");
    }
    VkPipelineLayoutCreateInfo info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = set_count,
                                       .pSetLayouts = sets, .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &(VkPushConstantRange){stage, 0, push_bytes}};
    VkPipelineLayout layout;
    require(VK(CreatePipelineLayout)(device, &info, NULL, &layout) == VK_SUCCESS, "create a pipeline layout");
    return layout;
}

static VkShaderModule load_module(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "open a shader");
    VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = ftell(file)};
    uint32_t *words = malloc(info.codeSize);
    rewind(file);
    require(words && fread(words, info.codeSize, 1, file) == 1, "read a shader");
    info.pCode = words;
    VkShaderModule module;
    require(VK(CreateShaderModule)(device, &info, NULL, &module) == VK_SUCCESS, "create a module");
    free(words);
    fclose(file);
    return module;
}

static long long cpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Each general shader is a group. Hit shaders that follow each other share one until a stage repeats.
static VkPipeline compile_rays(const struct request *request, VkPipelineCreateFlags flags, long long *time) {
    VkRayTracingShaderGroupCreateInfoKHR groups[MAX_STAGES];
    const uint32_t none = VK_SHADER_UNUSED_KHR;
    const VkShaderStageFlags hits =
        VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR | VK_SHADER_STAGE_ANY_HIT_BIT_KHR | VK_SHADER_STAGE_INTERSECTION_BIT_KHR;
    VkShaderStageFlags open = 0;
    uint32_t count = 0;
    for (uint32_t at = 0; at < request->stage_count; at++) {
        VkShaderStageFlags stage = request->stages[at].stage;
        if (!(open & stage)) {
            groups[count++] = (VkRayTracingShaderGroupCreateInfoKHR){
                TYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR), .generalShader = none, .closestHitShader = none,
                .anyHitShader = none, .intersectionShader = none,
                .type = stage & hits ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR : 0};
            open = stage & hits ? hits : 0;
        }
        VkRayTracingShaderGroupCreateInfoKHR *group = &groups[count - 1];
        if (stage == VK_SHADER_STAGE_INTERSECTION_BIT_KHR)
            group->type = VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR;
        *(stage == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR    ? &group->closestHitShader
          : stage == VK_SHADER_STAGE_ANY_HIT_BIT_KHR      ? &group->anyHitShader
          : stage == VK_SHADER_STAGE_INTERSECTION_BIT_KHR ? &group->intersectionShader
                                                          : &group->generalShader) = at;
        open &= ~stage;
    }
    VkRayTracingPipelineCreateInfoKHR info = {
        TYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR), .flags = flags, .stageCount = request->stage_count,
        .pStages = request->stages, .groupCount = count, .pGroups = groups, .maxPipelineRayRecursionDepth = 31,
        .layout = request->layout};
    PFN_vkCreateRayTracingPipelinesKHR create = VK(CreateRayTracingPipelinesKHR);
    VkPipeline pipeline;
    long long started = cpu_nanoseconds();
    VkResult result = create(device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    *time = cpu_nanoseconds() - started;
    require(result == VK_SUCCESS, "create a pipeline");
    return pipeline;
}

// A lone graphics stage becomes a library together with the fixed state on its outer side, so it needs no prolog or
// epilog and keeps all its varyings. Every attribute and colour target has four 32-bit channels.
static VkPipeline compile(const struct request *request, VkPipelineCreateFlags flags, long long *time) {
    VkPipelineShaderStageCreateInfo stage = request->stages[0];
    if (stage.stage == VK_SHADER_STAGE_RAYGEN_BIT_KHR)
        return compile_rays(request, flags, time);
    VkPipelineLayout layout = request->layout;
    int is_lone = request->stage_count == 1;
    VkVertexInputAttributeDescription attributes[LOCATIONS];
    for (uint32_t at = 0; at < LOCATIONS; at++)
        attributes[at] = (VkVertexInputAttributeDescription){at, 0, VK_FORMAT_R32G32B32A32_SFLOAT, 16 * at};
    VkFormat formats[TARGETS];
    VkPipelineColorBlendAttachmentState blends[TARGETS];
    for (int at = 0; at < TARGETS; at++) {
        formats[at] = VK_FORMAT_R32G32B32A32_SFLOAT;
        blends[at] = (VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf};
    }
    VkPipelineRenderingCreateInfo targets = {
        TYPE(PIPELINE_RENDERING_CREATE_INFO), .colorAttachmentCount = TARGETS, .pColorAttachmentFormats = formats,
        .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT_S8_UINT, .stencilAttachmentFormat = VK_FORMAT_D32_SFLOAT_S8_UINT};
    VkGraphicsPipelineLibraryCreateInfoEXT library = {TYPE(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), .pNext = &targets};
    if (stage.stage == VK_SHADER_STAGE_VERTEX_BIT)
        library.flags = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT |
                        VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
    else
        library.flags = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT |
                        VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
    VkGraphicsPipelineCreateInfo graphics = {
        TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = is_lone ? (void *)&library : &targets,
        .flags = flags | (is_lone ? VK_PIPELINE_CREATE_LIBRARY_BIT_KHR : 0),
        .stageCount = request->stage_count,
        .pStages = request->stages,
        .layout = layout,
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){
            TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO), .vertexBindingDescriptionCount = 1,
            .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){.stride = 16 * LOCATIONS},
            .vertexAttributeDescriptionCount = LOCATIONS, .pVertexAttributeDescriptions = attributes},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){
            TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = request->topology},
        .pTessellationState = &(VkPipelineTessellationStateCreateInfo){
            TYPE(PIPELINE_TESSELLATION_STATE_CREATE_INFO), .patchControlPoints = request->patch_points},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){
            TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1, .scissorCount = 1,
            .pViewports = &(VkViewport){.width = 1, .height = 1, .maxDepth = 1}, .pScissors = &(VkRect2D){.extent = {1, 1}}},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = 1},
        .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){
            TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), .depthTestEnable = VK_TRUE, .depthWriteEnable = VK_TRUE,
            .depthCompareOp = VK_COMPARE_OP_LESS},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){
            TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = TARGETS, .pAttachments = blends},
    };
    VkComputePipelineCreateInfo compute = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .flags = flags, .stage = stage,
                                           .layout = layout};

    PFN_vkCreateComputePipelines create_compute = VK(CreateComputePipelines);
    PFN_vkCreateGraphicsPipelines create_graphics = VK(CreateGraphicsPipelines);
    VkPipeline pipeline;
    long long started = cpu_nanoseconds();
    VkResult result = stage.stage == VK_SHADER_STAGE_COMPUTE_BIT
                          ? create_compute(device, VK_NULL_HANDLE, 1, &compute, NULL, &pipeline)
                          : create_graphics(device, VK_NULL_HANDLE, 1, &graphics, NULL, &pipeline);
    *time = cpu_nanoseconds() - started;
    require(result == VK_SUCCESS, "create a pipeline");
    return pipeline;
}

static void print_statistics(VkPipelineExecutableInfoKHR executable) {
    VkPipelineExecutableStatisticKHR statistics[MAX_STATISTICS];
    uint32_t count = MAX_STATISTICS;
    for (uint32_t at = 0; at < count; at++)
        statistics[at] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    VK(GetPipelineExecutableStatisticsKHR)(device, &executable, &count, statistics);
    for (uint32_t at = 0; at < count; at++)
        printf("%s=%llu\t", statistics[at].name, (unsigned long long)statistics[at].value.u64);
}

// In the answer, its lines end in carriage returns.
static void print_assembly(VkPipelineExecutableInfoKHR executable) {
    VkPipelineExecutableInternalRepresentationKHR texts[MAX_TEXTS];
    uint32_t count = MAX_TEXTS;
    for (uint32_t at = 0; at < count; at++)
        texts[at] = (VkPipelineExecutableInternalRepresentationKHR){TYPE(PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR)};
    VK(GetPipelineExecutableInternalRepresentationsKHR)(device, &executable, &count, texts);
    for (uint32_t at = 0; at < count; at++) {
        if (strcmp(texts[at].name, "Assembly") != 0)
            continue;
        char *text = texts[at].pData = calloc(texts[at].dataSize + 1, 1);
        require(text != NULL, "hold the assembly");
        VK(GetPipelineExecutableInternalRepresentationsKHR)(device, &executable, &count, texts);
        printf("Assembly=");
        for (char *next = text; *next; next++)
            putchar(*next == '\n' ? '\r' : *next == '\t' ? ' ' : *next);
        putchar('\t');
        free(text);
        return;
    }
}

static void print_executables(VkPipeline pipeline, int lists) {
    // A ray-tracing pipeline also has one for its traversal.
    VkPipelineExecutablePropertiesKHR all[MAX_STAGES + 1];
    uint32_t count = MAX_STAGES + 1;
    for (uint32_t at = 0; at < count; at++)
        all[at] = (VkPipelineExecutablePropertiesKHR){TYPE(PIPELINE_EXECUTABLE_PROPERTIES_KHR)};
    VkPipelineInfoKHR info = {TYPE(PIPELINE_INFO_KHR), .pipeline = pipeline};
    VK(GetPipelineExecutablePropertiesKHR)(device, &info, &count, all);
    for (uint32_t at = 0; at < count; at++) {
        VkPipelineExecutableInfoKHR executable = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR), .pipeline = pipeline,
                                                  .executableIndex = at};
        printf("Stages=%u\tName=%s\tLanes=%u\t", all[at].stages, all[at].name, all[at].subgroupSize);
        print_statistics(executable);
        if (lists)
            print_assembly(executable);
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "run without a wave size and a kind of work");
    lanes = atoi(argv[1]);
    int lists = strcmp(argv[2], "listing") == 0, is_timed = strcmp(argv[2], "timing") == 0;
    VkPipelineCreateFlags captures = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                                     (lists ? VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR : 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_driver();
    /* ACO may start a shell, which must get the system's libraries. */
    unsetenv("LD_LIBRARY_PATH");
    unsetenv("LD_PRELOAD");
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
        TYPE(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO), .requiredSubgroupSize = lanes};
    struct request request;
    unsigned binding_count;
    while (scanf("%u %u %u %u", &request.stage_count, &binding_count, &request.topology, &request.patch_points) == 4) {
        char entries[MAX_STAGES][256], path[4096];
        unsigned kind, kinds = 0;
        for (unsigned at = 0; at < request.stage_count; at++) {
            require(at < MAX_STAGES && scanf("%u %255s %4095s", &kind, entries[at], path) == 3, "read a stage");
            request.stages[at] = (VkPipelineShaderStageCreateInfo){
                TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = kind, .pName = entries[at], .module = load_module(path),
                .pNext = sizable_stages & kind ? &size : NULL};
            kinds |= kind;
        }
        request.layout = read_layout(kinds, binding_count);
        // Gathering statistics takes time, so that is left to a second compile.
        long long time = 0, second_time;
        if (is_timed)
            VK(DestroyPipeline)(device, compile(&request, 0, &time), NULL);
        VkPipeline pipeline = compile(&request, captures, &second_time);
        print_executables(pipeline, lists);
        VK(DestroyPipeline)(device, pipeline, NULL);
        printf("Nanoseconds=%lld\n", time);
        for (unsigned at = 0; at < request.stage_count; at++)
            VK(DestroyShaderModule)(device, request.stages[at].module, NULL);
    }
    return 0;
}
