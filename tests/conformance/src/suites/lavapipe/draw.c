/* Draws one textured scene with lavapipe, and writes its RGBA pixels to standard output:
 *
 *     draw VERTEX.spv FRAGMENT.spv TEXELS TEXTURE_SIZE LEVELS WIDTH HEIGHT SAMPLES VERTICES INSTANCES
 *
 * The texture is set 0, binding 0, and the one push constant is the aspect ratio. Nothing is freed. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vulkan/vulkan.h>

#define CHECK(call)                                           \
    do {                                                      \
        if ((call) < VK_SUCCESS) {                            \
            fprintf(stderr, "lavapipe: %s failed\n", #call);  \
            exit(1);                                          \
        }                                                     \
    } while (0)
#define INFO(Type, TYPE, ...) &(Vk##Type##Info){.sType = VK_STRUCTURE_TYPE_##TYPE##_INFO, __VA_ARGS__}

enum { MAX_FILE_BYTES = 1 << 24 };
static const VkFormat COLOR = VK_FORMAT_R8G8B8A8_UNORM, DEPTH = VK_FORMAT_D32_SFLOAT;
static const VkImageLayout GENERAL = VK_IMAGE_LAYOUT_GENERAL;

static VkDevice device;
static VkCommandBuffer commands;

typedef struct {
    VkImage image;
    VkImageView view;
} Image;

static void open_device(void) {
    VkInstance instance;
    VkApplicationInfo *application = INFO(Application, APPLICATION, .apiVersion = VK_API_VERSION_1_3);
    CHECK(vkCreateInstance(INFO(InstanceCreate, INSTANCE_CREATE, .pApplicationInfo = application), 0, &instance));
    VkPhysicalDevice all[16];
    uint32_t count = 16;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(all[i], &properties);
        if (!strstr(properties.deviceName, "llvmpipe"))
            continue;
        VkPhysicalDeviceVulkan13Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                                     .dynamicRendering = 1};
        VkDeviceQueueCreateInfo *queue =
            INFO(DeviceQueueCreate, DEVICE_QUEUE_CREATE, .queueCount = 1, .pQueuePriorities = &(float){1});
        VkDeviceCreateInfo *info = INFO(DeviceCreate, DEVICE_CREATE, .pNext = &features, .queueCreateInfoCount = 1,
                                        .pQueueCreateInfos = queue);
        CHECK(vkCreateDevice(all[i], info, 0, &device));
        return;
    }
    fputs("lavapipe is not installed\n", stderr);
    exit(1);
}

static size_t read_file(const char *path, void *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    return fread(bytes, 1, MAX_FILE_BYTES, file);
}

/* lavapipe has one memory type, and the host sees it. */
static VkDeviceMemory allocate(VkMemoryRequirements needs) {
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, INFO(MemoryAllocate, MEMORY_ALLOCATE, .allocationSize = needs.size), 0, &memory));
    return memory;
}

static VkBuffer make_buffer(void **contents) {
    VkBuffer buffer;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    CHECK(vkCreateBuffer(device, INFO(BufferCreate, BUFFER_CREATE, .size = MAX_FILE_BYTES, .usage = usage), 0, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkDeviceMemory memory = allocate(needs);
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, contents));
    return buffer;
}

/* Orders all commands so far before all that follow, and with `image` gives that its layout. */
static void barrier(const VkImageMemoryBarrier *image) {
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, 0, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    vkCmdPipelineBarrier(commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, 0, image != 0, image);
}

static Image make_image(VkFormat format, VkExtent3D extent, uint32_t levels, uint32_t samples, VkImageUsageFlags usage) {
    Image made;
    VkImageCreateInfo *info = INFO(ImageCreate, IMAGE_CREATE, .imageType = VK_IMAGE_TYPE_2D, .format = format,
                                   .extent = extent, .mipLevels = levels, .arrayLayers = 1, .samples = samples,
                                   .usage = usage);
    CHECK(vkCreateImage(device, info, 0, &made.image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, made.image, &needs);
    CHECK(vkBindImageMemory(device, made.image, allocate(needs), 0));
    VkImageSubresourceRange range = {format == DEPTH ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, levels, 0, 1};
    VkImageViewCreateInfo *view = INFO(ImageViewCreate, IMAGE_VIEW_CREATE, .image = made.image,
                                       .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format, .subresourceRange = range);
    CHECK(vkCreateImageView(device, view, 0, &made.view));
    barrier(&(VkImageMemoryBarrier){VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .newLayout = GENERAL, .image = made.image,
                                    .subresourceRange = range});
    return made;
}

static VkBufferImageCopy whole_level(VkDeviceSize offset, uint32_t level, VkExtent3D extent) {
    return (VkBufferImageCopy){offset, .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1}, .imageExtent = extent};
}

static VkDescriptorSet make_texture_set(const char *path, uint32_t size, uint32_t levels, VkDescriptorSetLayout *layout) {
    void *texels;
    VkBuffer buffer = make_buffer(&texels);
    read_file(path, texels);
    Image texture = make_image(COLOR, (VkExtent3D){size, size, 1}, levels, 1,
                               VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    for (uint32_t level = 0, offset = 0; level < levels; level++, offset += 4 * size * size, size /= 2) {
        VkBufferImageCopy copy = whole_level(offset, level, (VkExtent3D){size, size, 1});
        vkCmdCopyBufferToImage(commands, buffer, texture.image, GENERAL, 1, &copy);
    }
    VkSampler sampler;
    VkSamplerCreateInfo *filter = INFO(SamplerCreate, SAMPLER_CREATE, .magFilter = VK_FILTER_LINEAR,
                                       .minFilter = VK_FILTER_LINEAR, .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR,
                                       .maxLod = VK_LOD_CLAMP_NONE);
    CHECK(vkCreateSampler(device, filter, 0, &sampler));

    VkDescriptorType type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_FRAGMENT_BIT, 0};
    CHECK(vkCreateDescriptorSetLayout(
        device, INFO(DescriptorSetLayoutCreate, DESCRIPTOR_SET_LAYOUT_CREATE, .bindingCount = 1, .pBindings = &binding), 0,
        layout));
    VkDescriptorPool pool;
    VkDescriptorPoolCreateInfo *room = INFO(DescriptorPoolCreate, DESCRIPTOR_POOL_CREATE, .maxSets = 1,
                                            .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){type, 1});
    CHECK(vkCreateDescriptorPool(device, room, 0, &pool));
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo *wanted = INFO(DescriptorSetAllocate, DESCRIPTOR_SET_ALLOCATE, .descriptorPool = pool,
                                               .descriptorSetCount = 1, .pSetLayouts = layout);
    CHECK(vkAllocateDescriptorSets(device, wanted, &set));
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
                                  .descriptorType = type,
                                  .pImageInfo = &(VkDescriptorImageInfo){sampler, texture.view, GENERAL}};
    vkUpdateDescriptorSets(device, 1, &write, 0, 0);
    return set;
}

static VkPipelineShaderStageCreateInfo make_stage(VkShaderStageFlagBits stage, const char *path) {
    void *code = malloc(MAX_FILE_BYTES);
    size_t size = read_file(path, code);
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, INFO(ShaderModuleCreate, SHADER_MODULE_CREATE, .codeSize = size, .pCode = code), 0,
                               &module));
    return *INFO(PipelineShaderStageCreate, PIPELINE_SHADER_STAGE_CREATE, .stage = stage, .module = module, .pName = "main");
}

#define STATE(Type, TYPE, ...) INFO(Pipeline##Type##StateCreate, PIPELINE_##TYPE##_STATE_CREATE, __VA_ARGS__)

static VkPipeline make_pipeline(char **paths, VkPipelineLayout layout, VkRect2D area, uint32_t samples) {
    VkPipelineShaderStageCreateInfo stages[] = {make_stage(VK_SHADER_STAGE_VERTEX_BIT, paths[0]),
                                                make_stage(VK_SHADER_STAGE_FRAGMENT_BIT, paths[1])};
    VkViewport viewport = {0, 0, area.extent.width, area.extent.height, 0, 1};
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        INFO(PipelineRenderingCreate, PIPELINE_RENDERING_CREATE, .colorAttachmentCount = 1,
             .pColorAttachmentFormats = &COLOR, .depthAttachmentFormat = DEPTH),
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState = STATE(VertexInput, VERTEX_INPUT, .flags = 0),
        .pInputAssemblyState = STATE(InputAssembly, INPUT_ASSEMBLY, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        .pViewportState = STATE(Viewport, VIEWPORT, .viewportCount = 1, .pViewports = &viewport, .scissorCount = 1,
                                .pScissors = &area),
        .pRasterizationState = STATE(Rasterization, RASTERIZATION, .lineWidth = 1),
        .pMultisampleState = STATE(Multisample, MULTISAMPLE, .rasterizationSamples = samples),
        .pDepthStencilState = STATE(DepthStencil, DEPTH_STENCIL, .depthTestEnable = 1, .depthWriteEnable = 1,
                                    .depthCompareOp = VK_COMPARE_OP_LESS_OR_EQUAL),
        .pColorBlendState = STATE(ColorBlend, COLOR_BLEND, .attachmentCount = 1,
                                  .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf}),
        .layout = layout,
    };
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, 0, 1, &info, 0, &pipeline));
    return pipeline;
}

int main(int argc, char **argv) {
    if (argc != 11)
        return 2;
    uint32_t size = atoi(argv[4]), levels = atoi(argv[5]), width = atoi(argv[6]), height = atoi(argv[7]);
    uint32_t samples = atoi(argv[8]), vertices = atoi(argv[9]), instances = atoi(argv[10]);
    VkRect2D area = {{0, 0}, {width, height}};
    VkExtent3D extent = {width, height, 1};
    float aspect = (float)width / height;

    open_device();
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(device, INFO(CommandPoolCreate, COMMAND_POOL_CREATE, .flags = 0), 0, &pool));
    CHECK(vkAllocateCommandBuffers(
        device, INFO(CommandBufferAllocate, COMMAND_BUFFER_ALLOCATE, .commandPool = pool, .commandBufferCount = 1),
        &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(CommandBufferBegin, COMMAND_BUFFER_BEGIN, .flags = 0)));

    VkDescriptorSetLayout set_layout;
    VkDescriptorSet set = make_texture_set(argv[3], size, levels, &set_layout);
    VkPushConstantRange push = {VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof aspect};
    VkPipelineLayout layout;
    VkPipelineLayoutCreateInfo *parts = INFO(PipelineLayoutCreate, PIPELINE_LAYOUT_CREATE, .setLayoutCount = 1,
                                             .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
                                             .pPushConstantRanges = &push);
    CHECK(vkCreatePipelineLayout(device, parts, 0, &layout));

    VkImageUsageFlags usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    Image picture = make_image(COLOR, extent, 1, 1, usage);
    Image color = samples > 1 ? make_image(COLOR, extent, 1, samples, usage) : picture;
    Image depth = make_image(DEPTH, extent, 1, samples, VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT);
    VkRenderingAttachmentInfo *color_attachment =
        INFO(RenderingAttachment, RENDERING_ATTACHMENT, .imageView = color.view, .imageLayout = GENERAL,
             .resolveMode = samples > 1 ? VK_RESOLVE_MODE_AVERAGE_BIT : VK_RESOLVE_MODE_NONE,
             .resolveImageView = samples > 1 ? picture.view : 0, .resolveImageLayout = GENERAL,
             .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR);
    VkRenderingAttachmentInfo *depth_attachment =
        INFO(RenderingAttachment, RENDERING_ATTACHMENT, .imageView = depth.view, .imageLayout = GENERAL,
             .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR, .clearValue.depthStencil.depth = 1);
    vkCmdBeginRendering(commands, INFO(Rendering, RENDERING, .renderArea = area, .layerCount = 1, .colorAttachmentCount = 1,
                                       .pColorAttachments = color_attachment, .pDepthAttachment = depth_attachment));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, make_pipeline(argv + 1, layout, area, samples));
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set, 0, 0);
    vkCmdPushConstants(commands, layout, push.stageFlags, 0, sizeof aspect, &aspect);
    vkCmdDraw(commands, vertices, instances, 0, 0);
    vkCmdEndRendering(commands);
    barrier(0);

    void *pixels;
    VkBufferImageCopy copy = whole_level(0, 0, extent);
    vkCmdCopyImageToBuffer(commands, picture.image, GENERAL, make_buffer(&pixels), 1, &copy);
    barrier(0);
    CHECK(vkEndCommandBuffer(commands));
    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(Submit, SUBMIT, .commandBufferCount = 1, .pCommandBuffers = &commands), 0));
    CHECK(vkQueueWaitIdle(queue));
    return fwrite(pixels, 4, width * height, stdout) != width * height;
}
