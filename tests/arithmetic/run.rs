//! Compiles one operation into a kernel, and runs it on rows of operands.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use wavesmith::{Compiler, Input, Target};
use wavesmith_emulator::{Approximation, Argument, Device, Dispatch};
use wavesmith_interp::{Scalar, evaluate};
use wavesmith_ir::text::to_text;
use wavesmith_ir::{Attributes, Denormals, Flags, Op, Type};

use crate::operands::{Operand, Random};

/// Targets, and whether the operands are uniform there. Between them they take most paths of the expansions.
const USUAL_RUNS: [(&str, bool); 4] =
    [("gfx600", false), ("gfx803", false), ("gfx1030", false), ("gfx1201", true)];
pub const GENERATIONS: [&str; 8] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];
const DEFAULT_ROWS: usize = 384;
/// On the scalar unit a row takes a whole wave, so only one in this many is run.
const SCALAR_STEP: usize = 23;
/// Three operands and the result.
const ROW_BYTES: usize = 32;

#[derive(Clone, Debug)]
pub struct Case {
    pub op: Op,
    pub flags: Flags,
    pub operands: Vec<Operand>,
    pub result: Type,
}

pub type Row = [u64; 3];

fn thorough_rows() -> Option<usize> {
    std::env::var("WAVESMITH_ARITHMETIC_ROWS").ok().map(|rows| rows.parse().unwrap())
}

impl Case {
    pub fn new(op: Op, operands: &[Operand]) -> Case {
        Case {
            op,
            flags: Flags::empty(),
            operands: operands.to_vec(),
            result: op.result_type(|index| operands[index].ty()),
        }
    }

    /// Every pair of edge values, then random ones. Some dividends lie beside a multiple of the divisor.
    fn rows(&self) -> Vec<Row> {
        let count = thorough_rows().unwrap_or(DEFAULT_ROWS);
        let edges: Vec<Vec<u64>> = self.operands.iter().take(2).map(|operand| operand.edges()).collect();
        let edge_rows: usize = edges.iter().map(Vec::len).product();
        let mut random = Random(1);
        let row = |number: usize| {
            let mut row: Row =
                std::array::from_fn(|index| self.operands.get(index).map_or(0, |it| it.random(&mut random)));
            if number < edge_rows {
                row[0] = edges[0][number % edges[0].len()];
                row[1] = edges.get(1).map_or(0, |second| second[number / edges[0].len()]);
            } else if matches!(self.op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem) && number.is_multiple_of(2)
            {
                row[0] = self.operands[0]
                    .fit((row[0] - row[0].checked_rem(row[1]).unwrap_or(0)).wrapping_sub(random.next() % 2));
            }
            row
        };
        (0..count.max(edge_rows).next_multiple_of(64)).map(row).collect()
    }

    fn kernel(&self, attributes: &Attributes, is_scalar: bool, is_shader: bool) -> String {
        let mut body = String::new();
        let mut names = Vec::new();
        for (index, &operand) in self.operands.iter().enumerate() {
            let ty = operand.ty();
            _ = writeln!(body, "at{index}:b64 = ptradd row, {}:b64", 8 * index);
            _ = writeln!(body, "raw{index}:{ty} = load.{{space=constant align_log2=3}} at{index}");
            _ = match operand {
                Operand::Unsigned(..) => {
                    writeln!(body, "cut{index}:{ty} = and raw{index}, {}:{ty}", operand.fit(u64::MAX))
                }
                Operand::Signed(_, width) => {
                    let unused = ty.bits() - width;
                    writeln!(
                        body,
                        "up{index}:{ty} = shl raw{index}, {unused}\ncut{index}:{ty} = ashr up{index}, {unused}"
                    )
                }
                _ => Ok(()),
            };
            names.push(match operand {
                Operand::Constant(_, bits) => format!("{bits:#x}:{ty}"),
                Operand::Unsigned(..) | Operand::Signed(..) => format!("cut{index}"),
                _ => format!("raw{index}"),
            });
        }
        let number = if is_scalar { "iadd group, 0" } else { "iadd first, lane" };
        let head = if is_shader {
            let workgroup_size = Some([if is_scalar { 1 } else { 64 }, 1, 1]);
            let attributes = to_text(&Attributes { workgroup_size, input_sgprs: 4, ..*attributes });
            format!(
                "compute \"k\" {attributes}\nentry(low in sgpr.2, high in sgpr.3):\nrows:b64 = concat low, high"
            )
        } else {
            format!(
                "kernel \"k\" {}
                    arg {{size=8 align=8 kind=global_buffer}}
                entry:
                    arguments:b64 = system.kernarg_ptr
                    rows:b64 = load.{{space=constant align_log2=3}} arguments",
                to_text(attributes)
            )
        };
        format!(
            "{head}
                group = system.group_id_x
                lane = system.local_id_x
                first = shl group, 6
                number = {number}
                offset = imul number, {ROW_BYTES}
                wide_offset:b64 = zext offset
                row:b64 = ptradd rows, wide_offset
                {body}
                result:{} = {} {} !{}
                result_at:b64 = ptradd row, 24:b64
                store.{{align_log2=3}} result_at, result
                return
            end",
            self.result,
            to_text(&self.op),
            names.join(", "),
            to_text(&self.flags),
        )
    }

    fn run(
        &self,
        compiler: &mut Compiler,
        target: &str,
        attributes: &Attributes,
        is_scalar: bool,
    ) -> Result<()> {
        let mut options = wavesmith::Options::default();
        options.verify = true;
        let source = self.kernel(attributes, is_scalar, !runs_kernels(target)?);
        let output =
            compiler.compile(&target.parse::<Target>()?, Input::IrText(source.as_bytes()), &options)?;
        let rows: Vec<Row> =
            self.rows().into_iter().step_by(if is_scalar { SCALAR_STEP } else { 1 }).collect();
        let types: Vec<Type> = self.operands.iter().map(|operand| operand.ty()).collect();
        let meaning = |row: &Row| {
            evaluate(
                self.op,
                self.flags,
                attributes,
                &types,
                self.result,
                &row.map(Scalar::exact)[..types.len()],
            )
        };
        let expected: Vec<Scalar> = rows.iter().map(meaning).collect();
        ensure!(is_scalar || expected.iter().any(|&it| it != Scalar::any(self.result)), "nothing is checked");
        let approximates = ["rcp", "rsq", "sqrt", "exp", "log"].map(|name| format!("_{name}_"));
        let assembly = output.assembly()?;
        let models = if approximates.iter().any(|name| assembly.contains(name)) { 3 } else { 1 };
        for approximation in
            [Approximation::Nearest, Approximation::Low, Approximation::High].into_iter().take(models)
        {
            let results = emulate(output.elf(), &rows, is_scalar, approximation)?;
            for ((row, expected), actual) in rows.iter().zip(&expected).zip(results) {
                ensure!(
                    expected.admits(self.result, actual),
                    "{row:x?} gave {actual:#x}, not {expected:x?} ({approximation:?})"
                );
            }
        }
        Ok(())
    }
}

/// Elsewhere a compute shader stands in, which gets the address of the rows in s2 and s3.
pub fn runs_kernels(target: &str) -> Result<bool> {
    Ok(target.parse::<wavesmith_isa::Target>()?.has_feature(wavesmith_isa::Feature::Hsa))
}

/// The rows as a kernel reads them, each with room for its result.
pub fn to_bytes(rows: &[Row]) -> Vec<u8> {
    rows.iter()
        .map(|&[a, b, c]| [a, b, c, 0].map(u64::to_le_bytes))
        .collect::<Vec<_>>()
        .into_flattened()
        .into_flattened()
}

pub fn results_of(bytes: &[u8]) -> Result<Vec<u64>> {
    bytes.chunks(ROW_BYTES).map(|row| Ok(u64::from_le_bytes(row[24..].try_into()?))).collect()
}

pub fn emulate(elf: &[u8], rows: &[Row], is_scalar: bool, approximation: Approximation) -> Result<Vec<u64>> {
    let bytes = to_bytes(rows);
    // A shader runs whole workgroups.
    let padding = vec![0; bytes.len().next_multiple_of(64 * ROW_BYTES) - bytes.len()];
    let mut device = Device::new(wavesmith_emulator::Options { approximation, ..Default::default() });
    let program = device.load(elf)?;
    let address = device.memory.allocate(&[&bytes[..], &padding].concat());
    let group = [if is_scalar { 1 } else { 64 }, 1, 1];
    if program.pipeline().is_some() {
        let user_data = [0, address as u32, (address >> 32) as u32];
        device.dispatch_pipeline(&program, [(rows.len() as u32).div_ceil(group[0]), 1, 1], &user_data)?;
    } else {
        device.dispatch(
            &program,
            &Dispatch::new("k", [rows.len() as u32, 1, 1], group, vec![Argument::Buffer(address)]),
        )?;
    }
    results_of(device.memory.read(address, bytes.len() as _)?)
}

/// Runs every case everywhere, and reports the first failure of each.
pub fn check(cases: impl IntoIterator<Item = Case>) {
    let mut compiler = Compiler::new();
    let runs = match thorough_rows() {
        Some(_) => GENERATIONS.into_iter().flat_map(|target| [(target, false), (target, true)]).collect(),
        None => USUAL_RUNS.to_vec(),
    };
    let mut run_everywhere = |case: &Case| {
        let has_floats = case.operands.iter().any(|operand| matches!(operand, Operand::Float(_)));
        for &denormals in Denormals::ALL.iter().take(if has_floats { 2 } else { 1 }) {
            let attributes = Attributes {
                f32_denormals: denormals,
                f16_f64_denormals: denormals,
                ieee: true,
                ..Attributes::default()
            };
            for &(target, is_scalar) in &runs {
                let unit = if is_scalar { "scalar" } else { "vector" };
                case.run(&mut compiler, target, &attributes, is_scalar)
                    .with_context(|| format!("{case:?} on {target}, {unit}, {denormals}"))?;
            }
        }
        anyhow::Ok(())
    };
    let failures: Vec<String> = cases
        .into_iter()
        .filter_map(|case| run_everywhere(&case).err())
        .map(|error| format!("{error:#}"))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
