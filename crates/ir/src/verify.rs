//! Checks that a module is well formed, in the blocks that an entry reaches:
//!
//! - every operation has the operands and results that its row asks for;
//! - every value is defined once, and its definition dominates its uses;
//! - every edge matches its block's parameters, and none leads to the entry;
//! - every function, global and slot that is named exists, and signatures fit their convention.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::analysis::{Cfg, Dominators};
use crate::op::{BufferAccess, BufferFormat, ImageAccess, ImageKind, Shape, Space, TypeRule};
use crate::{
    Block, Convention, FuncId, Function, Global, Inst, Linkage, Module, Op, SourceLoc, Symbol, Terminator,
    Type, Value, ValueDef, limits,
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("in `{item}`: {message}")]
pub struct VerifyError {
    /// The function or global.
    pub item: String,
    pub loc: SourceLoc,
    pub message: String,
}

type Check = Result<(), String>;

fn require(holds: bool, message: &str) -> Check {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let mut data_bytes = 0u64;
    for global in module.globals.values() {
        data_bytes = data_bytes.saturating_add(global.size).saturating_add(global.align.into());
        check_global(module, global, data_bytes).map_err(|message| VerifyError {
            item: global.name.clone(),
            loc: SourceLoc::default(),
            message,
        })?;
    }
    for (id, assembly) in &module.assemblies {
        let fail = |message| VerifyError { item: id.to_string(), loc: SourceLoc::default(), message };
        assembly.verify().map_err(fail)?;
    }
    module.functions.values().try_for_each(|func| verify_function(module, func))
}

fn check_global(module: &Module, global: &Global, data_bytes: u64) -> Check {
    if data_bytes > limits::MAX_DATA_BYTES {
        return Err(format!("the globals are larger than the limit of {} bytes", limits::MAX_DATA_BYTES));
    }
    require(
        !matches!(global.space, Space::Private | Space::Flat),
        "a global cannot be in this address space",
    )?;
    require(global.align.is_power_of_two(), "the alignment is not a power of two")?;
    require(global.init.len() as u64 <= global.size, "the value is larger than the global")?;
    require(global.space != Space::Lds || global.init.is_empty(), "LDS cannot be initialised")?;
    require(global.linkage != Linkage::Prototype, "only a function can be a prototype")?;
    let is_blank = global.init.is_empty() && global.relocations.is_empty();
    require(
        global.linkage.has_body() || is_blank && global.aliases.is_empty() && global.space != Space::Lds,
        "an undefined global has no value and no alias, and is not in LDS",
    )?;
    require(global.linkage != Linkage::Common || is_blank, "a common global has no value")?;
    let is_inside = |offset: u64, size| offset.saturating_add(size) <= global.size;
    require(
        global.aliases.iter().all(|alias| is_inside(alias.offset, alias.size)),
        "an alias lies outside the global",
    )?;
    require(global.space != Space::Lds || global.aliases.is_empty(), "LDS cannot have an alias")?;
    global.relocations.iter().try_for_each(|pointer| {
        let exists = match pointer.target {
            Symbol::Global(id) => module.globals.get(id).is_some_and(|target| target.space != Space::Lds),
            Symbol::Function(id) => has_address(module, id),
        };
        require(exists, "a stored pointer has no target")?;
        require(
            is_inside(pointer.offset, pointer.form.ty().bytes().into()),
            "a stored pointer lies outside the global",
        )
    })
}

fn has_address(module: &Module, id: FuncId) -> bool {
    module.functions.get(id).is_some_and(|func| func.linkage != Linkage::Prototype)
}

/// `func` need not be in `module`, which gives the globals and callees.
pub fn verify_function(module: &Module, func: &Function) -> Result<(), VerifyError> {
    let fail = |loc, message| VerifyError { item: func.name.clone(), loc, message };
    check_signature(func).map_err(|message| fail(func.loc, message))?;
    let cfg = Cfg::of(func);
    let mut scope = Scope { func, dominators: Dominators::of(&cfg), defined_in: SecondaryMap::new() };
    // Reverse postorder sees a definition before any use that it dominates.
    for &block in cfg.order() {
        let in_block = |message| fail(func.loc, format!("{block}: {message}"));
        for &param in &func[block].params {
            scope.define(param, ValueDef::Param(block), block).map_err(in_block)?;
        }
        for &inst in &func[block].insts {
            let checked = (func.args(inst).iter())
                .try_for_each(|&arg| scope.check_use(arg, block))
                .and_then(|()| verify_inst(module, func, inst))
                .and_then(|()| {
                    func.results(inst).try_for_each(|v| scope.define(v, ValueDef::Result(inst), block))
                });
            checked
                .map_err(|message| fail(func[inst].loc, format!("`{}`: {message}", func[inst].op.name())))?;
        }
        func.terminator_uses(block).try_for_each(|value| scope.check_use(value, block)).map_err(in_block)?;
        check_terminator(func, block).map_err(in_block)?;
    }
    Ok(())
}

struct Scope<'a> {
    func: &'a Function,
    dominators: Dominators,
    defined_in: SecondaryMap<Value, Option<Block>>,
}

impl Scope<'_> {
    fn define(&mut self, value: Value, def: ValueDef, block: Block) -> Check {
        if self.func.def(value) != def || self.defined_in[value].replace(block).is_some() {
            return Err(format!("{value} is defined twice, or was replaced"));
        }
        Ok(())
    }

    fn check_use(&self, value: Value, block: Block) -> Check {
        let everywhere = matches!(self.func.def(value), ValueDef::Const(_) | ValueDef::Undef);
        if everywhere || self.defined_in[value].is_some_and(|home| self.dominators.dominates(home, block)) {
            return Ok(());
        }
        Err(format!("the definition of {value} does not dominate its use"))
    }
}

fn check_signature(func: &Function) -> Check {
    let (signature, params) = (&func.signature, &func[Function::ENTRY].params);
    require(
        func.slots.values().all(|slot| slot.align.is_power_of_two()),
        "an alignment is not a power of two",
    )?;
    match signature.convention {
        Convention::Function | Convention::GraphicsFunction => require(
            signature.passing.is_empty() || signature.passing.len() == params.len(),
            "either each parameter says how it is passed, or none",
        ),
        Convention::Kernel => require(
            params.is_empty() && signature.returns.is_empty(),
            "a kernel has no parameters or results",
        ),
        _ => {
            let types = params.iter().map(|&param| func.ty(param)).chain(signature.returns.iter().copied());
            require(types.max() < Some(Type::B64), "a shader's inputs and outputs are 32 bits or less")?;
            let distinct =
                |places: &[crate::Location]| (0..places.len()).all(|i| !places[..i].contains(&places[i]));
            let placed =
                signature.inputs.len() == params.len() && signature.outputs.len() == signature.returns.len();
            require(
                placed && distinct(&signature.inputs) && distinct(&signature.outputs),
                "each input and output of a shader needs a register of its own",
            )
        }
    }
}

fn check_terminator(func: &Function, block: Block) -> Check {
    let types = |values: &[Value]| values.iter().map(|&value| func.ty(value)).collect::<Vec<_>>();
    let terminator = &func[block].terminator;
    for edge in terminator.edges() {
        require(edge.block != Function::ENTRY, "an edge leads to the entry block")?;
        require(
            types(&func[edge.args]) == types(&func[edge.block].params),
            "an edge does not match its block",
        )?;
    }
    match *terminator {
        Terminator::Branch(condition, _) => {
            require(func.ty(condition) == Type::Bool, "the condition is not a bool")
        }
        Terminator::Return(values) => require(
            types(&func[values]) == func.signature.returns,
            "the returned values do not match the signature",
        ),
        _ => Ok(()),
    }
}

/// Checks the types of one instruction's operands and results.
pub fn verify_inst(module: &Module, func: &Function, inst: Inst) -> Result<(), String> {
    let args: SmallVec<[Type; 32]> = func.args(inst).iter().map(|&arg| func.ty(arg)).collect();
    let results: SmallVec<[Type; 16]> = func.results(inst).map(|result| func.ty(result)).collect();
    let op = func[inst].op;
    let fits = match op.shape() {
        Some(shape) => fits_shape(shape, &args, &results) && fits_details(module, func, op, &args, &results),
        None => fits_variadic(module, op, &args, &results),
    };
    if fits {
        return Ok(());
    }
    let list = |types: &[Type]| types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
    Err(format!("it cannot take ({}) and give ({})", list(&args), list(&results)))
}

fn fits_shape(shape: Shape, args: &[Type], results: &[Type]) -> bool {
    if args.len() != shape.args.len() || results.len() != shape.result.iter().len() {
        return false;
    }
    let ty = shape.op_type(|index| args[index]);
    let mut pairs = shape.args.iter().zip(args).chain(shape.result.iter().zip(results));
    pairs.all(|(&rule, &actual)| match rule {
        TypeRule::Free => actual != Type::Bool,
        _ => rule.apply(ty) == Some(actual),
    })
}

/// What a row cannot say. The numbers of operands and results are known to be right.
fn fits_details(module: &Module, func: &Function, op: Op, args: &[Type], results: &[Type]) -> bool {
    use Op::*;
    match op {
        ZExt | SExt => results[0] > args[0],
        Trunc => results[0] < args[0],
        FConvert => results[0] != args[0] && results[0] >= Type::B16,
        SToF | UToF => results[0] >= Type::B16,
        PtrAdd | InverseBallot => args[0] >= Type::B32,
        Exp2 | Exp | Exp10 | Log2 | Log | Log10 | NativeExp2 | NativeLog2 | SinTurns | CosTurns | FMed3
        | FMad => args[0] != Type::B64,
        DivFmas => args[0] != Type::B16,
        Dot(dot) => matches!((dot.bits, dot.float), (4 | 8, false) | (16, _)),
        ToBFloat | ShiftToBytes(_) => results[0] == Type::B16,
        FloatDot(dot) => dot.fits(results[0]),
        FromFloat8(float) | ToFloat8Stochastic(float) => float.fits(1),
        FromFloat8Pair(float) | ToFloat8Pair(float) => float.fits(2),
        Ballot => results[0] >= Type::B32,
        Reduce(reduction) => {
            let is_float = reduction.op.op().shape().is_some_and(|shape| shape.args[0] == TypeRule::F);
            (reduction.cluster == 0 || reduction.cluster.is_power_of_two())
                && !(is_float && args[0] == Type::B8)
        }
        System(value) => results[0] == value.ty(),
        GlobalAddr(id) => {
            module.globals.get(id).is_some_and(|global| global.space.address_type() == results[0])
        }
        FunctionAddr(id) => has_address(module, id),
        StackAlloc(align_log2) => align_log2 < 32,
        SlotAddr(slot) => func.slots.is_valid(slot),
        ToFlat(space) => args[0] == space.address_type(),
        FromFlat(space) => results[0] == space.address_type(),
        IsSpace(space) => matches!(space, Space::Lds | Space::Private),
        InterpP2(attribute) | InterpP20(attribute) => {
            results[0] == if attribute.half { Type::B16 } else { Type::B32 }
        }
        _ => true,
    }
}

/// Between one and `most` values of one type, which is not `Bool`.
fn is_run(values: &[Type], most: usize) -> bool {
    (1..=most).contains(&values.len()) && values[0] != Type::Bool && values.iter().all(|&ty| ty == values[0])
}

fn fits_variadic(module: &Module, op: Op, args: &[Type], results: &[Type]) -> bool {
    let most = limits::MAX_ACCESS_VALUES;
    let after_address = |space: Space| args.strip_prefix(&[space.address_type()]);
    let after_buffer = args.strip_prefix(&[Type::B32; BufferAccess::ADDRESS_OPERANDS]);
    let atomic = |data: &[Type], count| data.len() == count && is_run(data, 2) && results == &data[..1];
    let buffer_data = |buffer: BufferAccess, data: &[Type]| match buffer.format {
        BufferFormat::Raw => is_run(data, most),
        BufferFormat::Sparse => {
            matches!(op, Op::BufferLoad(_)) && is_run(data, 5) && data.len() > 1 && data[0] == Type::B32
        }
        BufferFormat::RawSparse => {
            let is_narrow = matches!(data, [Type::B8 | Type::B16, Type::B32]);
            matches!(op, Op::BufferLoad(_))
                && (is_narrow || is_run(data, 5) && data.len() > 1 && data[0] == Type::B32)
        }
        BufferFormat::Described | BufferFormat::Typed => {
            is_run(data, 4) && matches!(data[0], Type::B16 | Type::B32)
        }
    };
    let fits_call = |callee, args: &[Type]| {
        module.functions.get(callee).is_some_and(|callee| {
            let params = callee[Function::ENTRY].params.iter().map(|&param| callee.ty(param));
            params.eq(args.iter().copied()) && results == callee.signature.returns
        })
    };
    match op {
        Op::DivScale => {
            args.len() == 3 && is_run(args, 3) && args[0] >= Type::B32 && results == [args[0], Type::Bool]
        }
        Op::Packed(packed) => args == &[Type::B32; 3][..packed.arity()] && results == [Type::B32],
        Op::Load(access) => after_address(access.space) == Some(&[]) && is_run(results, most),
        Op::LoadTransposed(bytes) => {
            matches!(bytes, 1 | 2) && args == [Type::B64] && is_run(results, 4) && results[0] == Type::B32
        }
        Op::LoadColumns(bits) => {
            matches!((bits, results.len()), (4 | 8 | 16, 2) | (6, 3))
                && args == [Type::B32]
                && results.iter().all(|&ty| ty == Type::B32)
        }
        Op::SwapRuns(lanes, permlane) => {
            matches!(lanes, 16 | 32) && !permlane.cross && args == [Type::B32; 2] && results == args
        }
        Op::ConvertFloats(conversion) => {
            conversion.fits(args.len(), results.len())
                && args.iter().chain(results).all(|&ty| ty == Type::B32)
        }
        Op::MatrixProduct(product) => {
            product.is_consistent()
                && product.split(args, results.len()).is_some()
                && args.iter().chain(results).all(|&ty| ty == Type::B32)
        }
        Op::Store(access) => {
            after_address(access.space).is_some_and(|data| is_run(data, most)) && results.is_empty()
        }
        Op::Atomic(op, access) => {
            after_address(access.space).is_some_and(|data| atomic(data, op.operand_count()))
        }
        Op::LoadToLds(load) => {
            let rest = if load.is_buffer { after_buffer } else { after_address(Space::Global) };
            matches!(load.bytes, 1 | 2 | 4 | 12 | 16) && rest == Some(&[Type::B32]) && results.is_empty()
        }
        Op::BufferLoad(buffer) => after_buffer == Some(&[]) && buffer_data(buffer, results),
        Op::BufferStore(buffer) => {
            after_buffer.is_some_and(|data| buffer_data(buffer, data)) && results.is_empty()
        }
        Op::BufferAtomic(op, _) => after_buffer.is_some_and(|data| atomic(data, op.operand_count())),
        Op::ImageRead(image) | Op::ImageWrite(image) => {
            let writes = matches!(image.kind, ImageKind::Store | ImageKind::Atomic);
            writes == matches!(op, Op::ImageWrite(_)) && fits_image(image, args, results)
        }
        Op::IntersectRay(test) => test.fits(args, results),
        Op::BvhStack(stack) => stack.fits(args, results),
        Op::Machine(machine, _) => args == machine.operands() && results == machine.result().as_slice(),
        Op::Assembly(_, id) => {
            module.assemblies.get(id).is_some_and(|it| it.dwords() == [results.len(), args.len()])
                && args.iter().chain(results).all(|&ty| ty == Type::B32)
        }
        Op::Stage(op) => op.fits(args, results),
        Op::Call(callee) => has_address(module, callee) && fits_call(callee, args),
        Op::CallIndirect(prototype) => {
            args.strip_prefix(&[Type::B64]).is_some_and(|args| fits_call(prototype, args))
        }
        _ => false,
    }
}

fn fits_image(image: ImageAccess, args: &[Type], results: &[Type]) -> bool {
    let descriptors = ImageAccess::DESCRIPTOR_DWORDS + image.sampler_dwords();
    if args.len() != descriptors + image.data_operands() + image.address_operands()
        || results.len() != image.data_results() + usize::from(image.has_status())
    {
        return false;
    }
    let (data, addresses) = args[descriptors..].split_at(image.data_operands());
    let (texel, status) = results.split_at(image.data_results());
    let is_channel = |ty: &Type| matches!(ty, Type::B16 | Type::B32);
    let values = [data, texel].concat();
    let data_fits = match image.kind {
        ImageKind::Atomic => is_run(&values, 3) && values[0] >= Type::B32,
        _ => (1..16).contains(&image.channels) && is_run(&values, 4) && is_channel(&values[0]),
    };
    data_fits
        && addresses.iter().all(is_channel)
        && args[..descriptors].iter().chain(status).all(|&ty| ty == Type::B32)
}
