//! A SPIR-V program for the table: a subject between plain accesses of a payload, sized as `guarantees` expects.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Buffer,
    /// Through a physical pointer.
    Pointer,
    Image,
    TexelBuffer,
    Shared,
}

/// With SPIR-V's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Device = 1,
    Workgroup = 2,
    Subgroup = 3,
    QueueFamily = 5,
}

/// With the bits of SPIR-V's memory semantics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed = 0,
    Acquire = 2,
    Release = 4,
    AcquireRelease = 8,
}

/// How a plain access says that other invocations share its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// It is non-private, and the subject's semantics make it available or visible.
    Semantics,
    /// Its own operands make it available or visible.
    Operands,
    VolatileOperand,
    NonTemporal,
    /// These are decorations, which only the GLSL450 memory model has.
    Coherent,
    Volatile,
    /// `Coherent`, on the parameter of a function that does the access.
    CoherentParameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Not atomic, and shared as the payload is.
    Load,
    Store,
    AtomicLoad,
    AtomicStore,
    Add,
    UnusedAdd,
    CompareExchange,
    MemoryBarrier,
    ControlBarrier,
}

#[derive(Clone, Copy, Debug)]
pub struct Shader {
    pub subject: Subject,
    /// Where the subject accesses.
    pub memory: Memory,
    pub is_wide: bool,
    pub is_uniform: bool,
    pub ordering: Ordering,
    pub scope: Scope,
    pub payload: Memory,
    pub sharing: Sharing,
    /// A fragment shader that writes no memory, and whose payload is `NonWritable` if this says so.
    pub only_reads: Option<bool>,
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcquireRelease)
    }
}

impl Memory {
    pub fn has_texels(self) -> bool {
        matches!(self, Memory::Image | Memory::TexelBuffer)
    }

    /// Its bit in memory semantics.
    fn semantics(self) -> u32 {
        match self {
            Memory::Buffer | Memory::Pointer => 0x40,
            Memory::Shared => 0x100,
            Memory::Image | Memory::TexelBuffer => 0x800,
        }
    }
}

const MAKE_AVAILABLE: u32 = 0x2000;
const MAKE_VISIBLE: u32 = 0x4000;

const TYPES: &str = "%void = OpTypeVoid
    %function = OpTypeFunction %void
    %u8 = OpTypeInt 8 0
    %u16 = OpTypeInt 16 0
    %u32 = OpTypeInt 32 0
    %u64 = OpTypeInt 64 0
    %v2 = OpTypeVector %u32 2
    %v3 = OpTypeVector %u32 3
    %v4 = OpTypeVector %u32 4
    %0u32 = OpConstant %u32 0
    %1u8 = OpConstant %u8 1
    %1u16 = OpConstant %u16 1
    %1u32 = OpConstant %u32 1
    %1u64 = OpConstant %u64 1
    %1v2 = OpConstantComposite %v2 %1u32 %1u32
    %1v3 = OpConstantComposite %v3 %1u32 %1u32 %1u32
    %workgroup = OpConstant %u32 2
    %length = OpConstant %u32 256
    %input = OpTypePointer Input %u32
    %lane = OpVariable %input Input
    %texel_pointer = OpTypePointer Image %u32
    %Image_r32 = OpTypeImage %u32 1D 0 0 0 2 R32ui
    %Image_any = OpTypeImage %u32 1D 0 0 0 2 Unknown
    %TexelBuffer_r32 = OpTypeImage %u32 Buffer 0 0 0 2 R32ui
    %TexelBuffer_any = OpTypeImage %u32 Buffer 0 0 0 2 Unknown
    %push_block = OpTypeStruct %u64
    %push_pointer = OpTypePointer PushConstant %push_block
    %address_pointer = OpTypePointer PushConstant %u64
    %push = OpVariable %push_pointer PushConstant\n";

const CAPABILITIES: &str = "Shader Int8 Int16 Int64 Int64Atomics StorageBuffer8BitAccess StorageBuffer16BitAccess \
    PhysicalStorageBufferAddresses Image1D ImageBuffer StorageImageReadWithoutFormat StorageImageWriteWithoutFormat \
    VariablePointers WorkgroupMemoryExplicitLayoutKHR WorkgroupMemoryExplicitLayout8BitAccessKHR \
    WorkgroupMemoryExplicitLayout16BitAccessKHR";

/// The sections of a module. Each access has a variable of its own, and names everything after it.
struct Writer {
    shader: Shader,
    interface: String,
    decorations: String,
    declarations: String,
    body: String,
    functions: String,
    bindings: u32,
    /// The sum of what has been loaded, which waits until the end.
    uses: String,
    sum: String,
}

impl Shader {
    fn is_decorated(self) -> bool {
        matches!(self.sharing, Sharing::Coherent | Sharing::Volatile | Sharing::CoherentParameter)
    }

    fn semantics(self) -> u32 {
        let Shader { ordering, payload, sharing, .. } = self;
        let makes = |is_needed: bool, bit| if is_needed && sharing == Sharing::Semantics { bit } else { 0 };
        let memory = if ordering == Ordering::Relaxed { 0 } else { payload.semantics() };
        ordering as u32
            | memory
            | makes(ordering.releases(), MAKE_AVAILABLE)
            | makes(ordering.acquires(), MAKE_VISIBLE)
    }

    pub fn text(self) -> String {
        let mut writer = Writer {
            shader: self,
            interface: String::new(),
            decorations: String::new(),
            declarations: String::new(),
            body: String::new(),
            functions: String::new(),
            bindings: 0,
            uses: String::new(),
            sum: "%1u32".into(),
        };
        let (early, late) = if self.payload.has_texels() { ("v2", "v3") } else { ("u8", "u16") };
        let (writes, has_payload) =
            (self.only_reads.is_none(), !matches!(self.subject, Subject::Load | Subject::Store));
        if has_payload && writes {
            writer.plain("a", self.payload, early, "%id", true);
            writer.plain("b", self.payload, early, "%id", false);
        }
        writer.subject();
        if has_payload {
            if matches!(self.payload, Memory::Buffer | Memory::Pointer) {
                writer.plain("c", self.payload, "v4", "%1u32", true);
            }
            writer.plain("d", self.payload, late, "%id", true);
            if writes {
                writer.plain("e", self.payload, late, "%id", false);
            }
        }
        if self.payload == Memory::Shared || self.memory == Memory::Shared {
            // Stores that nothing reads would be dropped.
            writer.plain("f", Memory::Shared, "u16", "%id", true);
        }
        writer.finish()
    }
}

impl Writer {
    /// Declares the variable `%NAME`, and points `%NAME_at` to element `index`, or to the image. Gives that pointer's type.
    fn variable(
        &mut self,
        name: &str,
        memory: Memory,
        ty: &str,
        index: &str,
        decoration: Option<&str>,
    ) -> String {
        let class = match memory {
            Memory::Buffer => "StorageBuffer",
            Memory::Pointer => "PhysicalStorageBuffer",
            Memory::Image | Memory::TexelBuffer => "UniformConstant",
            Memory::Shared => "Workgroup",
        };
        let declarations = &mut self.declarations;
        if memory.has_texels() {
            let format = if ty == "u32" { "r32" } else { "any" };
            *declarations += &format!("%{name}_pointer = OpTypePointer {class} %{memory:?}_{format}\n");
            *declarations += &format!("%{name} = OpVariable %{name}_pointer {class}\n");
            self.body += &format!("%{name}_at = OpCopyObject %{name}_pointer %{name}\n");
            self.decorations
                .extend(decoration.map(|decoration| format!("OpDecorate %{name} {decoration}\n")));
        } else {
            *declarations += &format!(
                "%{name}_array = OpTypeArray %{ty} %length
                %{name}_block = OpTypeStruct %{name}_array
                %{name}_whole = OpTypePointer {class} %{name}_block
                %{name}_pointer = OpTypePointer {class} %{ty}\n"
            );
            if memory == Memory::Pointer {
                // The offsets keep the variables apart.
                *declarations += &format!("%{name}_offset = OpConstant %u64 {}\n", 4096 * self.bindings);
                self.body += &format!("%{name}_address = OpIAdd %u64 %address %{name}_offset\n");
                self.body += &format!("%{name} = OpConvertUToPtr %{name}_whole %{name}_address\n");
            } else {
                *declarations += &format!("%{name} = OpVariable %{name}_whole {class}\n");
            }
            self.body += &format!("%{name}_at = OpAccessChain %{name}_pointer %{name} %0u32 {index}\n");
            // Blocks in shared memory all start at one place.
            let offset = if memory == Memory::Shared { 2048 * self.bindings } else { 0 };
            self.decorations += &format!(
                "OpDecorate %{name}_array ArrayStride {}
                OpDecorate %{name}_block Block
                OpMemberDecorate %{name}_block 0 Offset {offset}\n",
                size(ty)
            );
            self.decorations.extend(decoration.map(|it| format!("OpMemberDecorate %{name}_block 0 {it}\n")));
        }
        if memory != Memory::Pointer {
            self.interface += &format!(" %{name}");
            if self.shader.only_reads.is_none() {
                // Or ACO concludes that nothing writes what is only read here, and has nothing to order.
                self.decorations += &format!("OpDecorate %{name} Aliased\n");
            }
        }
        if !matches!(memory, Memory::Pointer | Memory::Shared) {
            self.decorations += &format!(
                "OpDecorate %{name} DescriptorSet 0\nOpDecorate %{name} Binding {}\n",
                self.bindings
            );
        }
        self.bindings += 1;
        format!("%{name}_pointer")
    }

    /// Adds `%NAME_value` to the sum. Of a texel it is the last channel that `ty` has.
    fn keep(&mut self, name: &str, ty: &str, is_texel: bool) {
        let channels = match ty {
            _ if is_texel => size(ty) / 4 - 1..size(ty) / 4,
            "v4" => 0..4,
            "u64" => 0..2,
            _ => 0..1,
        };
        if ty == "u64" {
            self.uses += &format!("%{name}_halves = OpBitcast %v2 %{name}_value\n");
        }
        for channel in channels {
            let part = format!("%{name}_part{channel}");
            self.uses += &match ty {
                "u8" | "u16" => format!("{part} = OpUConvert %u32 %{name}_value\n"),
                "u32" if !is_texel => format!("{part} = OpCopyObject %u32 %{name}_value\n"),
                "u64" => format!("{part} = OpCompositeExtract %u32 %{name}_halves {channel}\n"),
                _ => format!("{part} = OpCompositeExtract %u32 %{name}_value {channel}\n"),
            };
            self.uses += &format!("%{name}_sum{channel} = OpIAdd %u32 {} {part}\n", self.sum);
            self.sum = format!("%{name}_sum{channel}");
        }
    }

    fn plain(&mut self, name: &str, memory: Memory, ty: &str, index: &str, loads: bool) {
        let sharing = self.shader.sharing;
        let decoration = match sharing {
            Sharing::Coherent => Some("Coherent"),
            Sharing::Volatile => Some("Volatile"),
            _ => (self.shader.only_reads == Some(true)).then_some("NonWritable"),
        };
        let pointer = self.variable(name, memory, ty, index, decoration);
        let (noun, volatile) =
            if memory.has_texels() { ("Texel", "VolatileTexel") } else { ("Pointer", "Volatile") };
        let mut operands = match sharing {
            Sharing::Semantics => format!("NonPrivate{noun}"),
            Sharing::Operands => {
                format!("NonPrivate{noun}|Make{noun}{}", if loads { "Visible" } else { "Available" })
            }
            Sharing::VolatileOperand => volatile.into(),
            Sharing::NonTemporal => "Nontemporal".into(),
            _ => "None".into(),
        };
        if memory == Memory::Pointer {
            operands += &format!("|Aligned {}", size(ty));
        }
        if sharing == Sharing::Operands {
            operands += " %scope";
        }
        let in_function = sharing == Sharing::CoherentParameter;
        let (at, value) = if in_function { ("parameter", "inner") } else { ("at", "value") };
        let (at, value, result) = (
            format!("%{name}_{at}"),
            format!("%{name}_{value}"),
            if memory.has_texels() { "v4" } else { ty },
        );
        let image =
            format!("%{name}_image = OpLoad %{memory:?}_{} {at}", if ty == "u32" { "r32" } else { "any" });
        let index = if in_function { "%1u32" } else { index };
        let access = match (memory.has_texels(), loads) {
            (false, true) => format!("{value} = OpLoad %{ty} {at} {operands}\n"),
            (false, false) => format!("OpStore {at} %1{ty} {operands}\n"),
            (true, true) => format!("{image}\n{value} = OpImageRead %v4 %{name}_image {index} {operands}\n"),
            (true, false) => format!("{image}\nOpImageWrite %{name}_image {index} %1{ty} {operands}\n"),
        };
        if in_function {
            let (result, end) =
                if loads { (result, format!("OpReturnValue {value}")) } else { ("void", "OpReturn".into()) };
            let argument = if memory.has_texels() { "" } else { "_at" };
            self.decorations += &format!("OpDecorate {at} Coherent\n");
            self.declarations += &format!("%{name}_type = OpTypeFunction %{result} {pointer}\n");
            self.body +=
                &format!("%{name}_value = OpFunctionCall %{result} %{name}_function %{name}{argument}\n");
            self.functions += &format!(
                "%{name}_function = OpFunction %{result} None %{name}_type
                {at} = OpFunctionParameter {pointer}
                %{name}_start = OpLabel\n{access}{end}\nOpFunctionEnd\n"
            );
        } else {
            self.body += &access;
        }
        if loads {
            self.keep(name, ty, memory.has_texels());
        }
    }

    fn subject(&mut self) {
        let Shader { subject, memory, is_wide, is_uniform, .. } = self.shader;
        let (ty, index) = (if is_wide { "u64" } else { "u32" }, if is_uniform { "%1u32" } else { "%id" });
        let at = if memory.has_texels() { "%s_texel" } else { "%s_at" };
        let instruction = match subject {
            Subject::Load | Subject::Store => {
                return self.plain("s", memory, ty, index, subject == Subject::Load);
            }
            Subject::MemoryBarrier => return self.body += "OpMemoryBarrier %scope %semantics\n",
            Subject::ControlBarrier => return self.body += "OpControlBarrier %workgroup %scope %semantics\n",
            Subject::AtomicLoad => format!("%s_value = OpAtomicLoad %{ty} {at} %scope %semantics\n"),
            Subject::AtomicStore => format!("OpAtomicStore {at} %scope %semantics %1{ty}\n"),
            Subject::Add | Subject::UnusedAdd => {
                format!("%s_value = OpAtomicIAdd %{ty} {at} %scope %semantics %{ty}_id\n")
            }
            Subject::CompareExchange => {
                format!(
                    "%s_value = OpAtomicCompareExchange %{ty} {at} %scope %semantics %0u32 %{ty}_id %1{ty}\n"
                )
            }
        };
        self.variable("s", memory, ty, index, None);
        if memory.has_texels() {
            self.body += &format!("{at} = OpImageTexelPointer %texel_pointer %s {index} %0u32\n");
        }
        self.body += &instruction;
        if !matches!(subject, Subject::AtomicStore | Subject::UnusedAdd) {
            self.keep("s", ty, false);
        }
    }

    fn finish(mut self) -> String {
        let shader = self.shader;
        let (stage, mode) = if shader.only_reads.is_some() {
            self.decorations +=
                "OpDecorate %lane Flat\nOpDecorate %lane Location 0\nOpDecorate %out_at Location 0\n";
            self.declarations += "%output = OpTypePointer Output %v3\n%out_at = OpVariable %output Output\n";
            self.interface += " %out_at";
            ("Fragment", "OriginUpperLeft")
        } else {
            self.decorations += "OpDecorate %lane BuiltIn LocalInvocationIndex\n";
            self.variable("out", Memory::Buffer, "v3", "%id", None);
            ("GLCompute", "LocalSize 256 1 1")
        };
        let (model, needs) = match shader.is_decorated() {
            true => ("GLSL450", ""),
            false => ("Vulkan", "VulkanMemoryModel VulkanMemoryModelDeviceScope"),
        };
        let capabilities = CAPABILITIES.split_whitespace().chain(needs.split_whitespace());
        let capabilities: String = capabilities.map(|name| format!("OpCapability {name}\n")).collect();
        let Writer { interface, decorations, declarations, body, functions, uses, sum, .. } = self;
        format!(
            "{capabilities}OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"
            OpMemoryModel PhysicalStorageBuffer64 {model}
            OpEntryPoint {stage} %main \"main\" %lane %push{interface}
            OpExecutionMode %main {mode}
            OpDecorate %push_block Block
            OpMemberDecorate %push_block 0 Offset 0
            {decorations}{TYPES}
            %scope = OpConstant %u32 {}
            %semantics = OpConstant %u32 {}
            {declarations}
            %main = OpFunction %void None %function
            %start = OpLabel
            %id = OpLoad %u32 %lane
            %u32_id = OpCopyObject %u32 %id
            %u64_id = OpUConvert %u64 %id
            %address_at = OpAccessChain %address_pointer %push %0u32
            %address = OpLoad %u64 %address_at
            {body}{uses}
            %results = OpCompositeConstruct %v3 {sum} %id %id
            OpStore %out_at %results
            OpReturn
            OpFunctionEnd
            {functions}",
            shader.scope as u32,
            shader.semantics(),
        )
    }
}

/// In bytes, as an element of an array.
fn size(ty: &str) -> u32 {
    match ty {
        "u8" => 1,
        "u16" => 2,
        "u32" => 4,
        "u64" | "v2" => 8,
        "v3" => 12,
        _ => 16,
    }
}
