/* The C API of Wavesmith, a shader compiler for AMD GPUs. MIT OR Apache-2.0.
 * cbindgen generates this file from crates/capi/src. */

#ifndef WAVESMITH_H
#define WAVESMITH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a compile ended. Later versions may add reasons for a failure.
typedef enum WavesmithStatus {
  // There is code.
  WAVESMITH_STATUS_OK = 0,
  // The input breaks the rules of its language.
  WAVESMITH_STATUS_INVALID = 1,
  // The input is valid, but holds something that Wavesmith does not compile for this target.
  WAVESMITH_STATUS_UNSUPPORTED = 2,
  // The input exceeds a limit of the compiler or of the processor, or one that was asked for.
  WAVESMITH_STATUS_LIMIT = 3,
  // An argument or an option is wrong, or does not fit the input.
  WAVESMITH_STATUS_OPTIONS = 4,
  // The cancel flag was set.
  WAVESMITH_STATUS_CANCELLED = 5,
  // A fault in Wavesmith.
  WAVESMITH_STATUS_INTERNAL = 6,
} WavesmithStatus;

// A flag that stops compiles from another thread.
typedef struct WavesmithCancel WavesmithCancel;

// Compiles one input after another, and keeps its working memory between them. One thread may use
// it at a time.
typedef struct WavesmithCompiler WavesmithCompiler;

// Functions and variables that inputs may use without defining them. It is parsed once, and any number of options,
// compilers and threads may use it at once.
typedef struct WavesmithLibrary WavesmithLibrary;

// The settings of a compile. Any number of compiles may read them at once.
typedef struct WavesmithOptions WavesmithOptions;

// What a compile gave. Every pointer that it hands out is valid until it is freed. One thread may use it at
// a time.
typedef struct WavesmithResult WavesmithResult;

// A digest of a compile's inputs, target and options, and of the library's build. Compiles with the same key give
// the same result, in any process.
typedef struct WavesmithCacheKey {
  uint8_t bytes[32];
} WavesmithCacheKey;

// The value of a specialisation constant.
typedef struct WavesmithConstant {
  // Its `constant_id`. One that the module lacks has no effect.
  uint32_t id;
  // The bits as Vulkan passes them.
  uint64_t bits;
} WavesmithConstant;

// One shader of a pipeline.
typedef struct WavesmithShader {
  // The module, and its size in bytes.
  const void *spirv;
  size_t size;
  // The entry point. It may be null if the module has only one of this stage.
  const char *entry;
  // Null stands for the constants of the options.
  const struct WavesmithConstant *constants;
  size_t constant_count;
} WavesmithShader;

// A shader and its place in a pipeline.
typedef struct WavesmithStage {
  // A `VkShaderStageFlagBits`, or 0 for the stage of the entry point.
  uint32_t stage;
  struct WavesmithShader shader;
} WavesmithStage;

// A ray-tracing pipeline, or a library of its shaders.
typedef struct WavesmithRayPipeline {
  // It is 0 for any other result.
  size_t shader_count;
  size_t group_count;
  // Vulkan's default size of the stack, which the entry point's scratch memory has room for.
  uint32_t stack_bytes;
  // A lane's scratch memory must hold this and the stack.
  uint32_t launch_scratch_bytes;
  // This entry of user data and the next take the address of the launch's `VkTraceRaysIndirectCommand2KHR`.
  uint32_t launch_entry;
} WavesmithRayPipeline;

// One of its shaders.
typedef struct WavesmithRayShader {
  // A `VkShaderStageFlagBits`. It is 0 past the last shader.
  uint32_t stage;
  // What `vkGetRayTracingShaderGroupStackSizeKHR` answers.
  uint32_t stack_bytes;
  // What stands for it in a handle.
  uint64_t word;
} WavesmithRayShader;

// What `vkGetRayTracingShaderGroupHandlesKHR` gives for one group.
typedef struct WavesmithRayHandle {
  uint8_t bytes[32];
} WavesmithRayHandle;

// Memory that a result owns.
typedef struct WavesmithBytes {
  const uint8_t *data;
  size_t size;
} WavesmithBytes;

// Code followed by its data, with every PC-relative reference resolved.
typedef struct WavesmithRaw {
  // What to copy to the GPU.
  struct WavesmithBytes image;
  // Its address there must be a multiple of this.
  uint64_t align;
  // The offsets of the 64-bit words to which that address must be added.
  const uint64_t *pointer_offsets;
  size_t pointer_count;
} WavesmithRaw;

// The value of a hardware register.
typedef struct WavesmithRegister {
  // AMD's name for it, such as "COMPUTE_PGM_RSRC1".
  const char *name;
  uint32_t value;
} WavesmithRegister;

// One compiled kernel or shader. Later versions may add fields at the end.
typedef struct WavesmithEntryPoint {
  // Its name in the input.
  const char *name;
  // Its symbol in the ELF file.
  const char *symbol;
  // "kernel", "compute", "vertex", "tessellation_control", "tessellation_evaluation", "geometry", "task", "mesh",
  // "fragment" or "ray_generation". Of stages that run as one program, it is the last.
  const char *stage;
  // What a driver must program to start it.
  const struct WavesmithRegister *registers;
  size_t register_count;
  // Where it starts in the raw image.
  uint64_t raw_offset;
  uint32_t wave_size;
  uint32_t instructions;
  uint32_t code_bytes;
  uint32_t sgprs;
  uint32_t vgprs;
  uint32_t spilled_sgprs;
  uint32_t spilled_vgprs;
  // For each lane.
  uint32_t scratch_bytes;
  // For each workgroup.
  uint32_t lds_bytes;
  uint32_t waves_per_simd;
  // Why no more fit: "hardware", "vgprs", "sgprs", "lds" or "workgroup_size".
  const char *occupancy_limit;
  // Values that got a register, one for each dword.
  uint32_t values;
  // Those whose register regalloc2 chose.
  uint32_t regalloc2_values;
  // Where a shader runs: "ls", "hs", "es", "gs", "vs", "ps" or "cs". It is null for a kernel.
  const char *hardware_stage;
  // The kinds of `instructions`, from here to `other`. This one is the vector ALU; a dual-issue pair counts once.
  uint32_t valu;
  // Scalar ALU.
  uint32_t salu;
  // Accesses to buffers, images, and flat, global and scratch memory.
  uint32_t vector_memory;
  // Those of the scalar unit.
  uint32_t scalar_memory;
  // Accesses to LDS, with the loads of a pixel's parameters.
  uint32_t lds;
  // Exports of positions, parameters and colours.
  uint32_t exports;
  // Branches, calls and returns.
  uint32_t branches;
  // Waits for memory and exports.
  uint32_t waits;
  // `s_delay_alu`, `s_wait_alu` and `s_nop`.
  uint32_t delays;
  // Barriers, messages, clauses, the end and the like.
  uint32_t other;
  // An estimate for one wave that runs alone and executes each instruction once, with its stalls.
  uint32_t cycles;
  // The part of `cycles` in which it issues, which other waves cannot hide.
  uint32_t issue_cycles;
  // As `cycles`, for the first trip of the longest innermost loop. It is 0 without a loop.
  uint32_t loop_cycles;
  // Accumulation registers, which only CDNA has.
  uint32_t agprs;
} WavesmithEntryPoint;

// The fields of `VkVertexInputAttributeDescription`, so an array of those will do.
typedef struct WavesmithVertexAttribute {
  uint32_t location;
  uint32_t binding;
  // A `VkFormat`.
  uint32_t format;
  uint32_t offset;
} WavesmithVertexAttribute;

// A vertex binding and its buffer. A null buffer has no bytes.
typedef struct WavesmithVertexBuffer {
  uint64_t address;
  uint64_t bytes;
  uint32_t stride;
  // It advances after every `divisor` instances, or with 0 never. Otherwise it advances with each vertex.
  bool per_instance;
  uint32_t divisor;
} WavesmithVertexBuffer;

// The vertex buffer table of a shader with dynamic vertex input. A shader whose last input is at location n reads
// only the first `4 + 12 * (n + 1)` dwords.
typedef struct WavesmithVertexTable {
  uint32_t dwords[388];
} WavesmithVertexTable;

// A form of `result = a * b + c`: the fields of `VkCooperativeMatrixPropertiesKHR`, with Vulkan's numbers.
typedef struct WavesmithCooperativeMatrix {
  uint32_t m_size;
  uint32_t n_size;
  uint32_t k_size;
  // This and the next three are each a `VkComponentTypeKHR`.
  uint32_t a_type;
  uint32_t b_type;
  uint32_t c_type;
  uint32_t result_type;
  bool saturating_accumulation;
  // A `VkScopeKHR`.
  uint32_t scope;
} WavesmithCooperativeMatrix;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *wavesmith_version(void);

// Makes a compiler.
struct WavesmithCompiler *wavesmith_compiler_new(void);

// Frees a compiler. Its results stay valid.
void wavesmith_compiler_free(struct WavesmithCompiler *compiler);

// Compiles SPIR-V, LLVM bitcode or text, or Wavesmith's IR text for a target such as "gfx1030" or
// "gfx1100:wave64". Null options are the defaults. The result is never null, and must be freed
// whatever its status.
//
// # Safety
// `target` is null or ends in a NUL. `input` is null or points at `size` bytes.
struct WavesmithResult *wavesmith_compile(struct WavesmithCompiler *compiler,
                                          const char *target,
                                          const void *input,
                                          size_t size,
                                          const struct WavesmithOptions *options);

// Assembles text in LLVM's syntax, as llc and `wavesmith_result_assembly` give it. The result has a status, a
// log and an ELF file, but no raw image, assembly or entry points. It is never null, and must be freed whatever
// its status.
//
// # Safety
// `target` is null or ends in a NUL. `text` is null or points at `size` bytes.
struct WavesmithResult *wavesmith_assemble(const char *target,
                                           const char *text,
                                           size_t size);

// Makes one offload bundle of the HSA code objects of `count` results, as HIP loads it. `wavesmith_result_elf`
// gives the bundle. The result is never null, and must be freed whatever its status.
//
// # Safety
// `results` is null or points at `count` pointers, each null or to a result.
struct WavesmithResult *wavesmith_bundle(const struct WavesmithResult *const *results,
                                         size_t count);

// Writes the key of `wavesmith_compile` with these arguments. It gives false only if that would fail.
//
// # Safety
// As for `wavesmith_compile`.
bool wavesmith_compile_key(const char *target,
                           const void *input,
                           size_t size,
                           const struct WavesmithOptions *options,
                           struct WavesmithCacheKey *key);

// Likewise for `wavesmith_link_stages`, or for `wavesmith_link` with a vertex and then a fragment stage.
//
// # Safety
// As for `wavesmith_link_stages`.
bool wavesmith_link_key(const char *target,
                        const struct WavesmithStage *stages,
                        size_t count,
                        const struct WavesmithOptions *options,
                        struct WavesmithCacheKey *key);

// Makes a library of LLVM bitcode, LLVM IR text or Wavesmith's IR text, which is copied. Messages call it `name`.
// The result is never null, and must be freed even if `wavesmith_library_error` reports an error.
//
// # Safety
// `name` is null or ends in a NUL. `data` is null or points at `size` bytes.
struct WavesmithLibrary *wavesmith_library_new(const char *name,
                                               const void *data,
                                               size_t size);

// Likewise for ROCm's device libraries, from the folder that holds `ocml.bc`. Each compile sets their control
// constants from its target and its input.
//
// # Safety
// `folder` is null or ends in a NUL.
struct WavesmithLibrary *wavesmith_device_libraries_new(const char *folder);

// Why the library could not be made, or null if it was. The text lives as long as the library.
const char *wavesmith_library_error(const struct WavesmithLibrary *library);

// Frees a library. Options that have it keep what they need.
void wavesmith_library_free(struct WavesmithLibrary *library);

// Links what each input uses of this library. If it could not be made, each compile reports why.
void wavesmith_options_add_library(struct WavesmithOptions *options, const struct WavesmithLibrary *library);

// Leaves symbols that nothing defines to a linker or the loader. They are otherwise an error.
void wavesmith_options_set_allow_undefined(struct WavesmithOptions *options, bool enabled);

// Compiles every function that is not internal, and gives it a symbol.
void wavesmith_options_set_export_functions(struct WavesmithOptions *options, bool enabled);

// Makes the default options.
struct WavesmithOptions *wavesmith_options_new(void);

// Frees options.
void wavesmith_options_free(struct WavesmithOptions *options);

// Compiles only the entry point with this name, or with null all of them. The name is copied.
//
// # Safety
// `name` is null or ends in a NUL.
void wavesmith_options_set_entry(struct WavesmithOptions *options, const char *name);

// Level 0 compiles fastest, for debugging and first frames. Any other optimises fully, as is the default.
void wavesmith_options_set_opt_level(struct WavesmithOptions *options, uint32_t level);

// Limits the registers of each entry point. 0 is no limit.
void wavesmith_options_set_register_limits(struct WavesmithOptions *options, uint32_t vgprs, uint32_t sgprs);

// Writes a PAL object also for kernels, which otherwise get an HSA one.
void wavesmith_options_set_pal_abi(struct WavesmithOptions *options, bool enabled);

// Compiles LLVM IR that was made for another generation, or for another xnack or sramecc setting,
// with a warning. Such IR is otherwise refused.
void wavesmith_options_set_retarget(struct WavesmithOptions *options, bool enabled);

// Chooses version 5 or 6 of an HSA code object. With 0 it is 6 for a generic target and for LLVM IR that says so,
// and else 5. For any other number it changes nothing, and returns false.
bool wavesmith_options_set_code_object_version(struct WavesmithOptions *options,
                                               uint32_t version);

// Leaves the input's debug information out of the object. The code is the same either way.
void wavesmith_options_set_strip_debug(struct WavesmithOptions *options, bool enabled);

// Makes compiles watch this flag, or with null none. The flag may be freed at any time.
void wavesmith_options_set_cancel(struct WavesmithOptions *options, const struct WavesmithCancel *cancel);

// Makes a flag that is not set.
struct WavesmithCancel *wavesmith_cancel_new(void);

// Sets the flag. Each compile that watches it ends before its next pass.
void wavesmith_cancel(const struct WavesmithCancel *cancel);

// Frees a flag.
void wavesmith_cancel_free(struct WavesmithCancel *cancel);

// Describes a result that is a ray-tracing pipeline or a library.
struct WavesmithRayPipeline wavesmith_result_ray_pipeline(const struct WavesmithResult *result);

// One of its shaders, in the order in which they were given, if the raw image or the ELF's `.text` is at
// `code_address`.
struct WavesmithRayShader wavesmith_result_ray_shader(const struct WavesmithResult *result,
                                                      size_t index,
                                                      uint64_t code_address);

// Likewise writes the handle of one of its groups. It gives false past the last, or if `handle` is null.
bool wavesmith_result_ray_handle(const struct WavesmithResult *result,
                                 size_t group,
                                 uint64_t code_address,
                                 struct WavesmithRayHandle *handle);

// How the compile ended.
enum WavesmithStatus wavesmith_result_status(const struct WavesmithResult *result);

// The error, or the warnings, one on each line. It may be empty, but is never null.
const char *wavesmith_result_log(const struct WavesmithResult *result);

// The code object. It is empty after a failure.
struct WavesmithBytes wavesmith_result_elf(const struct WavesmithResult *result);

// The same code as one flat image. It is empty after a failure.
struct WavesmithRaw wavesmith_result_raw(const struct WavesmithResult *result);

// The same object as assembly, which is made on the first call. It is null after a failure.
const char *wavesmith_result_assembly(struct WavesmithResult *result);

// For a pipeline from SPIR-V, its description as JSON, with the layout that was chosen. It is made on the first
// call. It is null for any other result.
const char *wavesmith_result_pipeline(struct WavesmithResult *result);

// How many entry points were compiled.
size_t wavesmith_result_entry_point_count(const struct WavesmithResult *result);

// One of them, in the order of the input. It is null past the last.
const struct WavesmithEntryPoint *wavesmith_result_entry_point(const struct WavesmithResult *result,
                                                               size_t index);

// Frees a result.
void wavesmith_result_free(struct WavesmithResult *result);

// Writes the table for a draw. `buffers` go by binding. It gives null, or else a result that says why the table
// cannot be made, and that must be freed.
//
// # Safety
// `target` is null or ends in a NUL. `attributes` and `buffers` are null, or point at as many as their counts say.
struct WavesmithResult *wavesmith_vertex_table(const char *target,
                                               const struct WavesmithVertexAttribute *attributes,
                                               size_t attribute_count,
                                               const struct WavesmithVertexBuffer *buffers,
                                               size_t buffer_count,
                                               struct WavesmithVertexTable *table);

// Gives the number of multiplies of cooperative matrices that a target has, and writes the first `capacity` of
// them. A target that is null or unknown has none.
//
// # Safety
// `target` is null or ends in a NUL. `matrices` is null or has room for `capacity` of them.
size_t wavesmith_cooperative_matrices(const char *target,
                                      struct WavesmithCooperativeMatrix *matrices,
                                      size_t capacity);

// Replaces the specialisation constants. They are copied.
//
// # Safety
// `constants` is null or points at `count` of them.
void wavesmith_options_set_constants(struct WavesmithOptions *options,
                                     const struct WavesmithConstant *constants,
                                     size_t count);

// Sets the pipeline description, as JSON, or with null the default one. If the text is wrong, this gives false,
// and a compile with these options fails and says why.
//
// # Safety
// `json` is null or ends in a NUL.
bool wavesmith_options_set_pipeline(struct WavesmithOptions *options,
                                    const char *json);

// Compiles a vertex and a fragment shader into one pipeline. It is otherwise like `wavesmith_compile`.
//
// # Safety
// `target` is null or ends in a NUL. Each pointer in a shader is null, or points at what its field says.
struct WavesmithResult *wavesmith_link(struct WavesmithCompiler *compiler,
                                       const char *target,
                                       const struct WavesmithShader *vertex,
                                       const struct WavesmithShader *fragment,
                                       const struct WavesmithOptions *options);

// Likewise for any legal set of stages, in any order. The groups of a ray-tracing pipeline count them in this order.
//
// # Safety
// `target` is null or ends in a NUL. `stages` is null or points at `count` of them, as for `wavesmith_link`.
struct WavesmithResult *wavesmith_link_stages(struct WavesmithCompiler *compiler,
                                              const char *target,
                                              const struct WavesmithStage *stages,
                                              size_t count,
                                              const struct WavesmithOptions *options);

// Makes one pipeline of results that each have some of its stages, or of ray-tracing libraries, and compiles nothing.
//
// # Safety
// `parts` is null or points at `count` results, each of which may be null.
struct WavesmithResult *wavesmith_join(const struct WavesmithResult *const *parts,
                                       size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVESMITH_H */
