//! Random kernels of matrix products, loops, calls and pressure on CDNA, against a model of their own.
//!
//! The interpreter runs no matrix instructions. So a program here is a few kinds of statement on vector variables,
//! which are both printed as LLVM IR and carried out.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use libtest_mimic::Failed;
use wavesmith::{Compiler, Input, OptLevel, Options, Statistics};
use wavesmith_isa::{Feature, Target};
use wavesmith_test_support::{Arg, Buffer, Launch, Scalar, Values};

const LANES: usize = 64;
/// Memory has rows, in which each lane has room for the widest variable.
const WIDEST: usize = 32;
const INPUT_ROWS: usize = 8;
const TRIPS: usize = 2;

/// One register.
type Lanes = [u32; LANES];

/// A variable, and one of its elements.
type Element = (usize, usize);

enum Statement {
    /// The result, the factors, and the variable that is added or else a constant.
    Product(usize, [Element; 2], Result<usize, u32>),
    /// From this row, or in a loop a later one.
    Load(usize, usize),
    Store(usize),
    /// Each element is multiplied by 3, and the other is added.
    Rescale(usize, Element),
    Insert(Element, Element),
    Rotate(usize),
    Swap(usize, usize),
    /// Through AGPRs, by inline assembly.
    Pin(usize),
    /// Through a function that has accumulators too.
    Call(Element),
    Loop(Vec<Statement>),
    /// Runs in the lanes whose number has this bit, or in all if it is 0.
    If(usize, Vec<Statement>),
}

struct Generator {
    rng: Rng,
    widths: Vec<usize>,
    has_calls: bool,
    has_assembly: bool,
}

impl Generator {
    fn element(&mut self) -> Element {
        let variable = self.rng.usize(..self.widths.len());
        (variable, self.rng.usize(..self.widths[variable]))
    }

    fn alike(&mut self, variable: usize) -> usize {
        let all = (0..self.widths.len()).filter(|&it| self.widths[it] == self.widths[variable]);
        self.rng.choice(all.collect::<Vec<_>>()).unwrap_or(variable)
    }

    /// A product needs all lanes.
    fn statements(&mut self, depth: usize, has_all_lanes: bool) -> Vec<Statement> {
        (0..self.rng.usize(2..12)).map(|_| self.statement(depth, has_all_lanes)).collect()
    }

    fn statement(&mut self, depth: usize, has_all_lanes: bool) -> Statement {
        let (variable, _) = self.element();
        match self.rng.u32(..24) {
            0..10 if has_all_lanes && self.widths[variable] >= 4 => {
                let addend = match self.rng.u32(..8) {
                    0 => Ok(self.alike(variable)),
                    1 => Err([0, 1, 1000][self.rng.usize(..3)]),
                    _ => Ok(variable),
                };
                Statement::Product(variable, [self.element(), self.element()], addend)
            }
            10..13 if depth < 2 => Statement::Loop(self.statements(depth + 1, has_all_lanes)),
            13 | 14 if depth < 3 => {
                let bit = [0, 1, 8][self.rng.usize(..3)];
                Statement::If(bit, self.statements(depth + 1, has_all_lanes && bit == 0))
            }
            15 => Statement::Rescale(variable, self.element()),
            16 => Statement::Rotate(variable),
            17 | 18 => Statement::Swap(variable, self.alike(variable)),
            19 if self.has_assembly => Statement::Pin(variable),
            20 if self.has_calls && has_all_lanes => Statement::Call(self.element()),
            21 => Statement::Store(variable),
            22 => Statement::Load(variable, self.rng.usize(..INPUT_ROWS - TRIPS)),
            _ => Statement::Insert(self.element(), self.element()),
        }
    }
}

/// Adds the products of four bytes, in as many blocks of the wave as fill the accumulator.
fn multiply(sums: &mut [Lanes], a: &Lanes, b: &Lanes) {
    let width = sums.len();
    for (element, sum) in sums.iter_mut().enumerate() {
        for (lane, sum) in sum.iter_mut().enumerate() {
            let (first, row, column) = match width {
                4 => (lane / 4 * 4, element, lane % 4),
                16 => (element / 4 * 16, lane / 16 * 4 + element % 4, lane % 16),
                _ => (element / 16 * 32, element % 16 / 4 * 8 + lane / 32 * 4 + element % 4, lane % 32),
            };
            let bytes = a[first + row].to_le_bytes().into_iter().zip(b[first + column].to_le_bytes());
            *sum = sum.wrapping_add_signed(bytes.map(|(a, b)| i32::from(a as i8) * i32::from(b as i8)).sum());
        }
    }
}

struct Model<'a> {
    variables: Vec<Vec<Lanes>>,
    input: &'a [u32],
    output: Vec<u32>,
}

impl Model<'_> {
    fn run(&mut self, statements: &[Statement], trip: usize, lanes: u64) {
        let active = || (0..LANES).filter(move |lane| lanes >> lane & 1 == 1);
        let at = |row: usize, lane: usize, element: usize| (row * LANES + lane) * WIDEST + element;
        for statement in statements {
            let (old, mut new) = (&self.variables, self.variables.clone());
            match *statement {
                Statement::Product(to, [a, b], addend) => {
                    new[to] = addend.map_or_else(|it| vec![[it; LANES]; old[to].len()], |it| old[it].clone());
                    multiply(&mut new[to], &old[a.0][a.1], &old[b.0][b.1]);
                }
                Statement::Load(to, row) => {
                    for (element, register) in new[to].iter_mut().enumerate() {
                        *register = std::array::from_fn(|lane| self.input[at(row + trip, lane, element)]);
                    }
                }
                Statement::Store(from) => {
                    for (element, register) in old[from].iter().enumerate() {
                        active().for_each(|lane| self.output[at(from, lane, element)] = register[lane]);
                    }
                }
                Statement::Rescale(to, from) => {
                    for (own, other) in
                        new[to].iter_mut().flat_map(|it| it.iter_mut().zip(old[from.0][from.1]))
                    {
                        *own = own.wrapping_mul(3).wrapping_add(other);
                    }
                }
                Statement::Insert(to, from) => new[to.0][to.1] = old[from.0][from.1],
                Statement::Rotate(to) => new[to].rotate_left(1),
                Statement::Swap(a, b) => new.swap(a, b),
                Statement::Pin(_) => {}
                Statement::Call((variable, element)) => {
                    let (mut sums, factor) = ([[0; LANES]; 16], &old[variable][element]);
                    multiply(&mut sums, factor, factor);
                    new[variable][element] = sums[5];
                }
                Statement::Loop(ref body) => {
                    (0..TRIPS).for_each(|trip| self.run(body, trip, lanes));
                    continue;
                }
                Statement::If(bit, ref body) => {
                    let taken = active().filter(|lane| lane & bit == bit).map(|lane| 1 << lane).sum();
                    self.run(body, trip, taken);
                    continue;
                }
            }
            for (old, new) in self.variables.iter_mut().flatten().zip(new.iter().flatten()) {
                active().for_each(|lane| old[lane] = new[lane]);
            }
        }
    }
}

struct Printer<'a> {
    widths: &'a [usize],
    text: String,
    names: u32,
}

impl Printer<'_> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "  {line}");
    }

    fn value(&mut self, expression: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {expression}"));
        name
    }

    fn ty(&self, variable: usize) -> String {
        format!("<{} x i32>", self.widths[variable])
    }

    /// With its type.
    fn get(&mut self, variable: usize) -> String {
        let ty = self.ty(variable);
        format!("{ty} {}", self.value(format!("load {ty}, ptr addrspace(5) %x{variable}")))
    }

    fn set(&mut self, variable: usize, expression: String) {
        let value = self.value(expression);
        self.line(format!("store {} {value}, ptr addrspace(5) %x{variable}", self.ty(variable)));
    }

    fn element(&mut self, (variable, element): Element) -> String {
        let whole = self.get(variable);
        self.value(format!("extractelement {whole}, i32 {element}"))
    }

    fn insert(&mut self, (variable, element): Element, word: &str) {
        let whole = self.get(variable);
        self.set(variable, format!("insertelement {whole}, i32 {word}, i32 {element}"));
    }

    fn address(&mut self, buffer: &str, row: &str) -> String {
        self.value(format!(
            "getelementptr [{LANES} x [{WIDEST} x i32]], ptr addrspace(1) {buffer}, i32 {row}, i32 %lane"
        ))
    }

    fn statement(&mut self, statement: &Statement, trip: &str) {
        match *statement {
            Statement::Product(to, factors, addend) => {
                let ([a, b], ty) = (factors.map(|it| self.element(it)), self.ty(to));
                let c = addend.map_or_else(|it| format!("{ty} splat (i32 {it})"), |it| self.get(it));
                let side = self.widths[to];
                let operands = format!("i32 {a}, i32 {b}, {c}, i32 0, i32 0, i32 0");
                self.set(to, format!("call {ty} @llvm.amdgcn.mfma.i32.{side}x{side}x4i8({operands})"));
            }
            Statement::Load(to, row) => {
                let row = self.value(format!("add i32 {trip}, {row}"));
                let address = self.address("%in", &row);
                self.set(to, format!("load {}, ptr addrspace(1) {address}, align 16", self.ty(to)));
            }
            Statement::Store(from) => {
                let (value, address) = (self.get(from), self.address("%out", &from.to_string()));
                self.line(format!("store {value}, ptr addrspace(1) {address}, align 16"));
            }
            Statement::Rescale(to, from) => {
                let (ty, own, word) = (self.ty(to), self.get(to), self.element(from));
                let first = self.value(format!("insertelement {ty} poison, i32 {word}, i32 0"));
                let all =
                    self.value(format!("shufflevector {ty} {first}, {ty} poison, {ty} zeroinitializer"));
                let scaled = self.value(format!("mul {own}, splat (i32 3)"));
                self.set(to, format!("add {ty} {scaled}, {all}"));
            }
            Statement::Insert(to, from) => {
                let word = self.element(from);
                self.insert(to, &word);
            }
            Statement::Rotate(to) => {
                let (ty, own, width) = (self.ty(to), self.get(to), self.widths[to]);
                let order: Vec<_> = (1..=width).map(|it| format!("i32 {}", it % width)).collect();
                self.set(to, format!("shufflevector {own}, {ty} poison, {ty} <{}>", order.join(", ")));
            }
            Statement::Swap(a, b) => {
                for (to, value) in [(a, self.get(b)), (b, self.get(a))] {
                    self.line(format!("store {value}, ptr addrspace(5) %x{to}"));
                }
            }
            Statement::Pin(to) => {
                let own = self.get(to);
                self.set(to, format!("call {} asm \"s_nop 0\", \"=a,0\"({own})", self.ty(to)));
            }
            Statement::Call(element) => {
                let word = self.element(element);
                let result = self.value(format!("call i32 @square(i32 {word})"));
                self.insert(element, &result);
            }
            Statement::Loop(ref body) => {
                let n = self.name();
                self.line(format!("br label %{n}.before\n{n}.before:\n  br label %{n}.head\n{n}.head:"));
                self.line(format!("%{n} = phi i32 [0, %{n}.before], [%{n}.next, %{n}.end]"));
                body.iter().for_each(|it| self.statement(it, &format!("%{n}")));
                self.line(format!("br label %{n}.end\n{n}.end:\n  %{n}.next = add i32 %{n}, 1"));
                let goes_on = self.value(format!("icmp ult i32 %{n}.next, %trips"));
                self.line(format!("br i1 {goes_on}, label %{n}.head, label %{n}.after\n{n}.after:"));
            }
            Statement::If(bit, ref body) => {
                let (n, tested) =
                    (self.name(), if bit == 0 { "%trips, -1".to_owned() } else { format!("%lane, {bit}") });
                let bits = self.value(format!("and i32 {tested}"));
                let holds = self.value(format!("icmp ne i32 {bits}, 0"));
                self.line(format!("br i1 {holds}, label %{n}.then, label %{n}.after\n{n}.then:"));
                body.iter().for_each(|it| self.statement(it, trip));
                self.line(format!("br label %{n}.after\n{n}.after:"));
            }
        }
    }
}

const DECLARATIONS: &str = "declare i32 @llvm.amdgcn.workitem.id.x()
declare <4 x i32> @llvm.amdgcn.mfma.i32.4x4x4i8(i32, i32, <4 x i32>, i32, i32, i32)
declare <16 x i32> @llvm.amdgcn.mfma.i32.16x16x4i8(i32, i32, <16 x i32>, i32, i32, i32)
declare <32 x i32> @llvm.amdgcn.mfma.i32.32x32x4i8(i32, i32, <32 x i32>, i32, i32, i32)

define internal i32 @square(i32 %x) noinline convergent {
  %sums = call <16 x i32> @llvm.amdgcn.mfma.i32.16x16x4i8(i32 %x, i32 %x, <16 x i32> zeroinitializer, i32 0, i32 0, i32 0)
  %sum = extractelement <16 x i32> %sums, i32 5
  ret i32 %sum
}
";

fn print(widths: &[usize], statements: &[Statement], agprs: u32) -> String {
    let mut printer = Printer { widths, text: String::new(), names: 0 };
    for variable in 0..widths.len() {
        printer.line(format!("%x{variable} = alloca {}, addrspace(5)", printer.ty(variable)));
    }
    printer.line("%lane = call i32 @llvm.amdgcn.workitem.id.x()".to_owned());
    statements.iter().for_each(|it| printer.statement(it, "0"));
    format!(
        "{DECLARATIONS}\ndefine amdgpu_kernel void @main(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, \
         i32 %trips) \"amdgpu-flat-work-group-size\"=\"64,64\" \"amdgpu-agpr-alloc\"=\"{agprs}\" {{\n{}  ret void\n}}\n",
        printer.text
    )
}

fn words(words: &[u32]) -> Values {
    Values { scalar: Scalar::Unsigned(4), items: words.iter().map(|&word| Some(word.into())).collect() }
}

fn check(seed: u64, target: Target, compiler: &mut Compiler) -> Result<Statistics> {
    let mut rng = Rng::with_seed(seed);
    let (mut options, mut agprs) = (Options::default(), 0);
    options.verify = true;
    options.opt_level = if rng.u32(..4) == 0 { OptLevel::Minimal } else { OptLevel::Full };
    // An instruction can take 64 AGPRs, or as many VGPRs and a few more.
    let mut dwords = rng.usize(64..480);
    if rng.u32(..3) > 0 {
        agprs = if target.has_feature(Feature::UnifiedRegisters) { [0, 16, 64][rng.usize(..3)] } else { 0 };
        (options.max_vgprs, dwords) = (Some(rng.u32(80..112) + agprs), dwords / 2);
    }
    let mut widths = vec![4];
    while widths.iter().sum::<usize>() < dwords {
        widths.push([1, 2, 4, 4, 16, 16, 16, 32][rng.usize(..8)]);
    }
    let (count, input) =
        (widths.len(), Vec::from_iter((0..INPUT_ROWS * LANES * WIDEST).map(|_| rng.u32(..))));
    let (has_calls, has_assembly) = (rng.u32(..3) == 0, rng.u32(..3) == 0);
    if has_assembly && target.has_feature(Feature::UnifiedRegisters) {
        options.max_vgprs = options.max_vgprs.map(|limit| limit + 64 - agprs);
    }
    let mut statements = Vec::from_iter((0..count).map(|it| Statement::Load(it, it % (INPUT_ROWS - TRIPS))));
    let mut generator = Generator { rng, widths, has_calls, has_assembly };
    let mut body = generator.statements(1, true);
    for sum in (0..count).filter(|&it| generator.widths[it] >= 4).collect::<Vec<_>>() {
        body.push(Statement::Product(sum, [(0, 0), generator.element()], Ok(sum)));
    }
    generator.rng.shuffle(&mut body);
    statements.push(Statement::Loop(body));
    statements.extend(generator.statements(0, true));
    statements.extend((0..count).map(Statement::Store));

    let (widths, blank) = (generator.widths, vec![0; count * LANES * WIDEST]);
    let variables = widths.iter().map(|&width| vec![[0; LANES]; width]).collect();
    let mut model = Model { variables, input: &input, output: blank.clone() };
    model.run(&statements, 0, u64::MAX);
    let buffer = |before| Arg::Buffer(Buffer { before: Some(words(before)), after: None });
    let launch = Launch {
        kernel: "main".to_owned(),
        grid: [LANES as u32, 1, 1],
        group: [LANES as u32, 1, 1],
        offset: [0; 3],
        dimensions: 1,
        dynamic_lds_bytes: 0,
        args: vec![buffer(&input), buffer(&blank), Arg::Value(words(&[TRIPS as u32]))],
    };
    let text = print(&widths, &statements, agprs);
    let mut run = || {
        let output = compiler.compile(&target.into(), Input::LlvmIr(text.as_bytes()), &options)?;
        let statistics = output.entry_points()[0].statistics;
        let used = target.vector_registers(statistics.vgprs, statistics.agprs);
        ensure!(used <= options.max_vgprs.unwrap_or(512), "it takes {used} registers");
        let (results, _) = launch.emulate(output.elf(), Default::default())?;
        ensure!(results[1] == words(&model.output).to_bytes(), "the result is wrong");
        Ok(statistics)
    };
    run().with_context(|| format!("{text}; {:?} with {:?} VGPRs", options.opt_level, options.max_vgprs))
}

/// `WAVESMITH_ACCUMULATOR_SEEDS` sets how many programs there are.
pub fn agree_with_the_model(processor: &str) -> Result<(), Failed> {
    let seeds = std::env::var("WAVESMITH_ACCUMULATOR_SEEDS").map_or(Ok(16), |count| count.parse())?;
    let (target, mut compiler) = (processor.parse()?, Compiler::new());
    let (mut with_agprs, mut with_scratch) = (0, 0);
    for seed in 0..seeds {
        let statistics =
            check(seed, target, &mut compiler).map_err(|error| format!("seed {seed}: {error:#}"))?;
        with_agprs += u64::from(statistics.agprs > 0);
        with_scratch += u64::from(statistics.spilled_vgprs > 0);
    }
    match with_agprs >= seeds / 3 && with_scratch >= seeds / 16 {
        true => Ok(()),
        false => Err(format!("only {with_agprs} have AGPRs, and {with_scratch} spill to scratch").into()),
    }
}
