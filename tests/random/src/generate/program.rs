//! Whole programs: their setup, their functions, and how each starts and ends.

use fastrand::Rng;
use wavesmith_ir::op::{Access, Space, SystemValue};
use wavesmith_ir::{
    ArgKind, Attributes, Builder, Convention, Denormals, Function, KernelArg, Module, Op, SourceLoc, Type,
    Value,
};
use wavesmith_isa::{Feature, Target};

use super::callees::write_callees;
use super::control::Label;
use super::memory::{Globals, pointer};
use super::{Anchors, Class, Context, Known, PINNED, Scope, Shared, Writer, assembly, pixel};
use crate::layout::{INPUT_BYTES, POINTERS, Pointer, RECORD_BYTES, UNIFORM_WORDS, WORDS_OFFSET};
use crate::{Case, Features, Format, Setup};

/// A program, with what only its generator can say about it.
pub struct Generated {
    pub case: Case,
    /// A loop whose trip count differs between lanes lies inside another.
    pub has_nested_divergent_loops: bool,
}

/// The program for `seed`, which uses some of `allowed` and runs with `setup`'s target and compiler options.
pub fn generate(seed: u64, allowed: Features, mut setup: Setup) -> Generated {
    let mut rng = Rng::with_seed(seed);
    // Leaving features out at random lets the others meet more often.
    let is_left_out =
        |feature, rng: &mut Rng| rng.u32(..100) < if feature == Features::LOOPS { 8 } else { 30 };
    let features: Features =
        (allowed - Features::STAGES).iter().filter(|&feature| !is_left_out(feature, &mut rng)).collect();
    let features = if setup.target.has_feature(Feature::Graphics) {
        features
    } else {
        // SPIR-V would make a shader of it.
        setup.format = Format::Ir;
        features - Features::PIXEL - Features::IMAGES
    };
    let is_spirv = setup.format == Format::Spirv;
    let features = if is_spirv { (features - Features::NOT_IN_SPIRV) | Features::MERGES } else { features };
    let is_pixel = features.contains(Features::PIXEL) && rng.u32(..if is_spirv { 2 } else { 4 }) == 0;
    choose_launch(&mut rng, &mut setup, is_pixel);
    // Messages need several waves, which take longer.
    let sends = features.contains(Features::MESSAGES) && !is_pixel && rng.bool();
    let features = if sends { features } else { features - Features::MESSAGES };
    if sends {
        let lanes = lanes(setup.target);
        (setup.groups, setup.group) = match rng.u32(..3) {
            0 => (rng.u32(2..5), [rng.u32(1..12), 1, 1]),
            1 => (1, [lanes + rng.u32(1..lanes), 1, 1]),
            _ => (2, [lanes + rng.u32(1..12), 1, 1]),
        };
    }
    let mut module = Module::default();
    let features =
        if is_pixel { features - Features::LDS - Features::BARRIERS - Features::FLAT } else { features };
    // Where a shader stands in for the kernel, it has no apertures, and no stack beyond the size that it states.
    let of_kernels = Features::FLAT | Features::STACK | Features::RECURSION;
    let features = if setup.target.has_feature(Feature::Hsa) { features } else { features - of_kernels };
    let group_size = setup.group.iter().product();
    let mut attributes = choose_attributes(&mut rng, &setup, is_pixel);
    if setup.target.has_feature(Feature::UnifiedRegisters) {
        // Otherwise only a program that needs all the VGPRs would have any.
        let for_spills = [None, Some(4), Some(16)][rng.usize(..3)];
        let for_assembly = features.contains(Features::ASSEMBLY) && rng.bool();
        attributes.min_agprs = if for_assembly { Some(assembly::AGPRS) } else { for_spills };
    }
    let names_agprs = match setup.target.has_feature(Feature::UnifiedRegisters) {
        true => attributes.min_agprs == Some(assembly::AGPRS),
        false => setup.target.addressable_agprs() > 0,
    };
    let counts_in_lds =
        features.contains(Features::LDS | Features::BARRIERS | Features::ATOMICS) && (is_spirv || rng.bool());
    let mut shared = Shared {
        counts_in_lds,
        names_agprs,
        names_vgprs: !(setup.tight && is_pixel),
        globals: Globals::declare(&mut module, &mut rng, features, group_size),
        rng,
        features,
        target: setup.target,
        is_pixel,
        is_spirv,
        keeps_calls: !is_spirv && !is_pixel,
        group: setup.group,
        has_merges: features.contains(Features::MERGES),
        group_size,
        groups: setup.groups,
        channel: None,
        global_variables: Vec::new(),
        families: Vec::new(),
        assemblies: Default::default(),
        next_result: 0,
        last_location: PINNED.0,
        has_nested_divergent_loops: false,
    };
    shared.global_variables = Writer::variable_sizes(&mut shared, 2);
    write_callees(&mut module, &mut shared, attributes);
    let convention = if is_pixel { Convention::Pixel } else { Convention::Kernel };
    let mut main = Function::new("main", convention);
    main.attributes = attributes;
    write_main(&mut main, &mut shared, setup.group);
    module.functions.push(main);
    module.assemblies = shared.assemblies;
    Generated { case: Case { module, setup }, has_nested_divergent_loops: shared.has_nested_divergent_loops }
}

fn choose_launch(rng: &mut Rng, setup: &mut Setup, is_pixel: bool) {
    let lanes = lanes(setup.target);
    setup.data = rng.u32(..);
    (setup.groups, setup.group) = match rng.u32(..16) {
        _ if is_pixel => (1, [lanes, 1, 1]),
        0 => (1, [rng.u32(1..6), rng.u32(1..5), rng.u32(1..4)]),
        1 => (2, [rng.u32(1..24), 1, 1]),
        2 | 3 => (1, [lanes, 1, 1]),
        4..7 => (1, [lanes + rng.u32(1..12), 1, 1]),
        7 => (1, [2 * lanes + rng.u32(..4), 1, 1]),
        _ => (1, [rng.u32(1..lanes), 1, 1]),
    };
    if is_pixel {
        let sparse = [u64::MAX, rng.u64(..), rng.u64(..) | rng.u64(..), rng.u64(..) & rng.u64(..)];
        setup.coverage = (sparse[rng.usize(..4)] | 1 << rng.u32(..4)) & u64::MAX >> (64 - lanes);
    }
}

fn lanes(target: Target) -> u32 {
    target.wave_size().lanes()
}

fn choose_attributes(rng: &mut Rng, setup: &Setup, is_pixel: bool) -> Attributes {
    let mut mode = |percent| if rng.u32(..100) < percent { Denormals::Flush } else { Denormals::Preserve };
    let mut attributes = Attributes {
        f32_denormals: mode(30),
        f16_f64_denormals: mode(10),
        ieee: !is_pixel,
        ..Attributes::default()
    };
    match rng.u32(..4) {
        _ if is_pixel => {}
        _ if setup.format == Format::Spirv => attributes.workgroup_size = Some(setup.group),
        0 => attributes.workgroup_size = Some(setup.group),
        1 => {}
        _ => attributes.max_workgroup_size = Some(256),
    }
    attributes
}

impl Anchors {
    /// With whether all work-items have the same.
    pub(super) const TYPES: [(Type, bool); 7] = {
        use Type::{B32, B64};
        [(B64, true), (B32, false), (B32, false), (B64, false), (B64, true), (B32, true), (B32, false)]
    };

    pub(super) fn values(self) -> [Value; 7] {
        [self.arguments, self.local, self.item, self.record, self.input, self.uniform_noise, self.lane_noise]
    }

    pub(super) fn from_values(
        [arguments, local, item, record, input, uniform_noise, lane_noise]: [Value; 7],
    ) -> Anchors {
        Anchors { arguments, local, item, record, input, uniform_noise, lane_noise }
    }

    /// For a callee, which finds the arguments through the dispatch packet.
    pub(super) fn of_launch(code: &mut Builder, group: [u32; 3]) -> Anchors {
        const KERNARG_ADDRESS: u64 = 40;
        code.loc = PINNED;
        let packet = code.op(Op::System(SystemValue::DispatchPtr), &[]);
        let field = code.op_imm(Op::PtrAdd, packet, KERNARG_ADDRESS);
        let arguments = code.load(Access::new(Space::Constant, 8), Type::B64, field);
        Anchors::of_kernel(code, arguments, group)
    }

    fn of_kernel(code: &mut Builder, arguments: Value, group: [u32; 3]) -> Anchors {
        let add_scaled = |code: &mut Builder, sum, id, stride: u32| {
            let id = code.op(Op::System(id), &[]);
            let scaled = code.op_imm(Op::IMul, id, stride.into());
            code.op(Op::IAdd, &[sum, scaled])
        };
        let mut local = code.op(Op::System(SystemValue::LocalIdX), &[]);
        if group[1..] != [1, 1] {
            local = add_scaled(code, local, SystemValue::LocalIdY, group[0]);
            local = add_scaled(code, local, SystemValue::LocalIdZ, group[0] * group[1]);
        }
        let item = add_scaled(code, local, SystemValue::GroupIdX, group.iter().product());
        Anchors::compute(code, arguments, local, item)
    }

    fn compute(code: &mut Builder, arguments: Value, local: Value, item: Value) -> Anchors {
        let element = |code: &mut Builder, base, index, size: u32| {
            let offset = code.op_imm(Op::IMul, index, size.into());
            let offset = code.resize(offset, Type::B64, false);
            code.op(Op::PtrAdd, &[base, offset])
        };
        let records = pointer(code, arguments, Pointer::Records);
        let record = element(code, records, item, RECORD_BYTES);
        let input = pointer(code, arguments, Pointer::Input);
        code.loc = SourceLoc::default();
        let words = code.op_imm(Op::PtrAdd, arguments, WORDS_OFFSET.into());
        let uniform_noise = code.load(Access::new(Space::Constant, 4), Type::B32, words);
        let noise = code.op_imm(Op::PtrAdd, input, (INPUT_BYTES / 2).into());
        let noise = element(code, noise, item, 4);
        let lane_noise = code.load(Access::new(Space::Global, 4), Type::B32, noise);
        Anchors { arguments, local, item, record, input, uniform_noise, lane_noise }
    }
}

impl<'a> Writer<'a> {
    pub(super) fn new(code: Builder<'a>, shared: &'a mut Shared, anchors: Anchors) -> Writer<'a> {
        let (scope, context) = (Scope::default(), Context { repeats: 1, ..Context::default() });
        Writer {
            code,
            shared,
            anchors,
            scope,
            in_memory: Vec::new(),
            borrowed: None,
            stack_blocks: Vec::new(),
            recursion: None,
            work_of_calls: 0,
            context,
            uniform: false,
            labels: Vec::new(),
            returns: None,
            pixel: None,
        }
    }

    pub(super) fn declare(&mut self, value: Value, class: Class, uniform: bool) {
        self.context.writable.push(self.scope.variables.len());
        self.scope.variables.push(Known { value, class, uniform });
    }

    pub(super) fn declare_variables(&mut self, count: usize) {
        let uniform_percent = self.pick(&[15, 30, 30, 70]);
        self.declare(self.anchors.lane_noise, Class::WORD, false);
        self.declare(self.anchors.uniform_noise, Class::WORD, true);
        while self.scope.variables.len() < count {
            let uniform = self.chance(uniform_percent);
            self.uniformly(uniform, |writer| {
                if count > 16 && writer.chance(25) {
                    let tuple = writer.read_input_tuple();
                    tuple.into_iter().for_each(|value| writer.declare(value, Class::WORD, uniform));
                    return;
                }
                let class = writer.shared.class();
                if class.ty() == Type::B16 {
                    let mate = writer.fresh(class);
                    writer.declare(mate, class, uniform);
                }
                let value = if writer.chance(50) { writer.fresh(class) } else { writer.expression(class, 1) };
                writer.declare(value, class, uniform);
            });
        }
    }

    /// Makes every variable reach the results, alone, in tuples or through a hash. Gives the hash.
    fn store_variables(&mut self) -> Value {
        let mut hash = self.anchors.item;
        let mut tuple = Vec::new();
        let mut stores_left = 8;
        for Known { value, class, .. } in self.scope.variables.clone() {
            if stores_left > 0 && class == Class::WORD && self.chance(60) {
                tuple.push(value);
            } else if stores_left > 0 && self.chance(40) {
                self.observe(value);
                stores_left -= 1;
            } else {
                let word = self.digest(value, class);
                hash = self.mixed(hash, word);
            }
            if tuple.len() == 4 {
                self.store_tuple(std::mem::take(&mut tuple));
                stores_left -= 1;
            }
        }
        hash = self.read_all_variables().into_iter().fold(hash, |hash, word| self.mixed(hash, word));
        tuple.push(hash);
        self.store_tuple(tuple);
        hash
    }

    /// Makes every variable of a callee matter.
    pub(super) fn keep_variables(&mut self) {
        let mut hash = self.anchors.item;
        for Known { value, class, .. } in self.scope.variables.clone() {
            let word = self.digest(value, class);
            hash = self.mixed(hash, word);
        }
        self.observe(hash);
        self.consume(hash, Class::WORD);
    }

    fn mixed(&mut self, hash: Value, word: Value) -> Value {
        let moved = if self.shared.is_spirv {
            self.code.op_imm(Op::IMul, hash, 33)
        } else {
            let amount = self.code.u32(5);
            self.code.op(Op::FunnelShr, &[hash, hash, amount])
        };
        self.code.op(Op::IAdd, &[moved, word])
    }

    fn store_tuple(&mut self, mut values: Vec<Value>) {
        self.shared.rng.shuffle(&mut values);
        values.insert(0, self.result_address(16));
        self.code.effect(Op::Store(Access::new(Space::Global, 16)), &values);
    }
}

fn write_main(func: &mut Function, shared: &mut Shared, group: [u32; 3]) {
    let mut code = Builder::new(func, Function::ENTRY);
    code.loc = PINNED;
    let pixel = shared.is_pixel.then(|| pixel::Inputs::declare(&mut code));
    let anchors = match pixel {
        Some(inputs) => {
            let lane = code.op(Op::System(SystemValue::LaneId), &[]);
            Anchors::compute(&mut code, inputs.arguments, lane, lane)
        }
        None => kernel_anchors(&mut code, group),
    };
    let mut writer = Writer::new(code, shared, anchors);
    writer.pixel = pixel;
    // In SPIR-V every invocation must reach a barrier, and a fragment shader exports wherever it returns.
    let may_return = match writer.shared.is_spirv {
        true => !writer.has(Features::BARRIERS | Features::LDS),
        false => pixel.is_none(),
    };
    writer.returns = may_return.then(Vec::new);
    writer.context.lockstep = true;
    let variables = match writer.below(100) {
        0..3 if writer.has(Features::PRESSURE) => 120 + writer.below(280),
        3..60 if writer.has(Features::PRESSURE) => 16 + writer.below(40),
        _ => 3 + writer.below(10),
    };
    writer.declare_variables(variables as usize);
    writer.initialize_private(true);
    writer.initialize_lds();
    let size = if writer.chance(2) { 500 + writer.below(1000) } else { 20 + writer.below(240) };
    writer.labels.push(Label::default());
    let before_message = if writer.has(Features::MESSAGES) { writer.below(size / 2) } else { 0 };
    writer.statements(before_message);
    if writer.has(Features::MESSAGES) {
        writer.send();
    }
    writer.statements(size - before_message);
    if writer.shared.keeps_calls {
        writer.call();
    }
    writer.close_label();
    let hash = writer.store_variables();
    if pixel.is_some() {
        writer.export(hash);
    }
    writer.code.ret(&[]);
}

fn kernel_anchors(code: &mut Builder, group: [u32; 3]) -> Anchors {
    let buffer = |index| KernelArg {
        offset: 8 * index,
        size: 8,
        align: 8,
        kind: ArgKind::Buffer,
        ..KernelArg::default()
    };
    let words = KernelArg { offset: WORDS_OFFSET, size: 4 * UNIFORM_WORDS, align: 4, ..KernelArg::default() };
    code.func.signature.kernel_args = (0..POINTERS.len() as u32).map(buffer).chain([words]).collect();
    let arguments = code.op(Op::System(SystemValue::KernargPtr), &[]);
    Anchors::of_kernel(code, arguments, group)
}
