//! Writes a caller and a callee for each line of a table of signatures.
//!
//! Each lane has a record, with a field for every scalar or vector among the arguments and results. One side loads a
//! value from the record's first half, and the other stores it in the second, extended as its attribute says.
//! Lanes call directly, through a tail call, through a pointer, or not at all.

use std::fmt::Write;

use anyhow::{Context, Result};
use wavesmith_test_support::{Arg, Buffer, Launch, Scalar, Tolerance, Values};

pub const GRAPHICS: &str = "amdgpu_gfx";

const LANES: u32 = 7;
const HALF_RECORD: usize = 1024;
const RECORD: &str = "ptr addrspace(1) %record";
/// Of each four lanes, this one makes no call.
const IDLE: u32 = 3;

/// The name and the text of each signature.
pub fn lines(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
}

/// The callers, the callees, and a launch for each signature that is wanted.
pub fn write(table: &'static str, is_wanted: impl Fn(&str) -> bool) -> Result<([String; 2], Vec<Launch>)> {
    let (mut halves, mut launches) = (<[String; 2]>::default(), Vec::new());
    for (name, text) in lines(table).filter(|(name, _)| is_wanted(name)) {
        let signature = Signature::parse(name, text).with_context(|| format!("the signature `{name}`"))?;
        halves[0] += &signature.caller();
        halves[1] += &signature.callee();
        launches.push(signature.launch());
    }
    Ok((halves, launches))
}

/// A scalar or a vector within a value.
struct Leaf {
    ty: String,
    /// Its indices in the value, each after a comma.
    path: String,
    bits: usize,
    offset: usize,
}

/// An argument or a result.
struct Item {
    ty: &'static str,
    /// `signext`, `zeroext`, `inreg`, `byval`, `sret` or nothing.
    attribute: &'static str,
    leaves: Vec<Leaf>,
}

struct Signature {
    name: &'static str,
    convention: &'static str,
    result: Item,
    params: Vec<Item>,
    /// How many of those are named, if the function is variadic.
    named: Option<usize>,
}

/// Splits at the commas outside all brackets.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from("<[{".contains(c)) - i32::from(">]}".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}

fn repeated(ty: &str) -> Option<(usize, &str)> {
    let (count, element) = ty[1..ty.len() - 1].split_once(" x ")?;
    Some((count.parse().ok()?, element))
}

fn bits_of(ty: &str) -> Option<usize> {
    Some(match ty {
        "half" | "bfloat" => 16,
        "float" | "ptr addrspace(3)" | "ptr addrspace(5)" | "ptr addrspace(6)" => 32,
        "double" | "ptr" | "ptr addrspace(1)" => 64,
        _ if ty.starts_with('<') => {
            repeated(ty).and_then(|(count, element)| Some(count * bits_of(element)?))?
        }
        _ => ty.strip_prefix('i')?.parse().ok()?,
    })
}

impl Item {
    fn parse(text: &'static str, end: &mut usize) -> Option<Item> {
        let (ty, attribute) = match (text.split_once(' '), text.rsplit_once(' ')) {
            (Some((attribute @ ("byval" | "sret"), ty)), _) => (ty, attribute),
            (_, Some((ty, attribute @ ("signext" | "zeroext" | "inreg")))) => (ty, attribute),
            _ => (text, ""),
        };
        let mut item = Item { ty, attribute, leaves: Vec::new() };
        item.add_leaves(ty, "", end)?;
        Some(item)
    }

    fn add_leaves(&mut self, ty: &str, path: &str, end: &mut usize) -> Option<()> {
        let members = match ty.as_bytes()[0] {
            b'v' => Vec::new(),
            b'{' => split(&ty[1..ty.len() - 1]).collect(),
            b'[' => repeated(ty).map(|(count, element)| vec![element; count])?,
            _ => {
                let bits = bits_of(ty)?;
                self.leaves.push(Leaf { ty: ty.into(), path: path.into(), bits, offset: *end });
                *end += bits.div_ceil(64) * 8;
                return (*end <= HALF_RECORD).then_some(());
            }
        };
        (0..)
            .zip(members)
            .try_for_each(|(index, member)| self.add_leaves(member, &format!("{path}, {index}"), end))
    }

    /// The bits that a leaf's field holds. More than its own go through an integer.
    fn stored_bits(&self, leaf: &Leaf) -> usize {
        let is_plain =
            leaf.bits.is_multiple_of(8) && !self.attribute.ends_with("ext") && !leaf.ty.ends_with("i1>");
        if is_plain { leaf.bits } else { leaf.bits.next_multiple_of(64) }
    }

    /// As it stands in a list of parameters or arguments.
    fn passed(&self, value: &str) -> String {
        match self.attribute {
            "byval" | "sret" => format!("ptr addrspace(5) {}({}) {value}", self.attribute, self.ty),
            _ => format!("{} {} {value}", self.ty, self.attribute),
        }
    }

    /// Gives the name of the value.
    fn load(&self, code: &mut String, name: &str) -> String {
        let mut whole = "poison".to_owned();
        // llc must see that it is the same in all lanes.
        let record = if self.attribute == "inreg" { "%records" } else { "%record" };
        for (index, leaf @ Leaf { ty, path, bits, offset }) in self.leaves.iter().enumerate() {
            let (v, wide) = (format!("{name}.{index}"), self.stored_bits(leaf));
            _ = writeln!(code, "{v}.at = getelementptr i8, ptr addrspace(1) {record}, i32 {offset}");
            _ = match wide == *bits {
                true => writeln!(code, "{v} = load {ty}, ptr addrspace(1) {v}.at, align 8"),
                false => writeln!(
                    code,
                    "{v}.wide = load i{wide}, ptr addrspace(1) {v}.at, align 8
                    {v}.bits = trunc i{wide} {v}.wide to i{bits}
                    {v} = bitcast i{bits} {v}.bits to {ty}"
                ),
            };
            if path.is_empty() {
                return v;
            }
            _ = writeln!(code, "{v}.with = insertvalue {} {whole}, {ty} {v}{path}", self.ty);
            whole = format!("{v}.with");
        }
        whole
    }

    fn store(&self, code: &mut String, whole: &str) {
        let extend = if self.attribute == "signext" { "sext" } else { "zext" };
        for (index, leaf @ Leaf { ty, path, bits, offset }) in self.leaves.iter().enumerate() {
            let (mut v, wide) = (whole.to_owned(), self.stored_bits(leaf));
            if !path.is_empty() {
                v = format!("{whole}.{index}");
                _ = writeln!(code, "{v} = extractvalue {} {whole}{path}", self.ty);
            }
            _ = writeln!(code, "{v}.to = getelementptr i8, {RECORD}, i32 {}", HALF_RECORD + offset);
            _ = match wide == *bits {
                true => writeln!(code, "store {ty} {v}, ptr addrspace(1) {v}.to, align 8"),
                false => writeln!(
                    code,
                    "{v}.bits = bitcast {ty} {v} to i{bits}
                    {v}.wide = {extend} i{bits} {v}.bits to i{wide}
                    store i{wide} {v}.wide, ptr addrspace(1) {v}.to, align 8"
                ),
            };
        }
    }

    /// Does to a record what passing the value does.
    fn echo(&self, record: &mut [u8]) {
        for leaf in &self.leaves {
            let (from, to) = record.split_at_mut(HALF_RECORD);
            let bit = |index: usize| from[leaf.offset + index / 8] >> (index % 8) & 1;
            let filler = if self.attribute == "signext" { bit(leaf.bits - 1) } else { 0 };
            for index in 0..self.stored_bits(leaf) {
                let byte = &mut to[leaf.offset + index / 8];
                *byte = *byte >> 1 | if index < leaf.bits { bit(index) } else { filler } << 7;
            }
        }
    }
}

impl Signature {
    fn parse(name: &'static str, text: &'static str) -> Option<Signature> {
        let (convention, text) = match text.split_once(' ')? {
            (convention @ ("fastcc" | GRAPHICS), rest) => (convention, rest),
            _ => ("", text),
        };
        let ((result, params), mut end) = (text.split_once(" <-")?, 0);
        let named = split(params).position(|param| param == "...");
        let params = split(params).filter(|&param| param != "...").map(|param| Item::parse(param, &mut end));
        let params = params.collect::<Option<_>>()?;
        Some(Signature { name, convention, result: Item::parse(result, &mut end)?, params, named })
    }

    fn returned(&self) -> String {
        format!("{} {} {}", self.convention, self.result.attribute, self.result.ty)
    }

    /// The record follows the named ones.
    fn list(&self, values: &[String], is_definition: bool) -> String {
        let mut list: Vec<_> =
            self.params.iter().zip(values).map(|(item, value)| item.passed(value)).collect();
        list.insert(self.named.unwrap_or(list.len()), RECORD.into());
        if let Some(named) = self.named.filter(|_| is_definition) {
            list.splice(named + 1.., ["...".into()]);
        }
        list.join(", ")
    }

    fn param_names(&self) -> Vec<String> {
        (0..self.params.len()).map(|index| format!("%p{index}")).collect()
    }

    fn call(&self, result: &str, kind: &str, target: &str, args: &[String]) -> String {
        let assigned = if self.result.ty == "void" { String::new() } else { format!("{result} = ") };
        let types = self.named.map(|named| {
            let types: String = self.params[..named].iter().map(|item| format!("{}, ", item.ty)).collect();
            format!("({types}ptr addrspace(1), ...)")
        });
        let (returned, types) = (self.returned(), types.unwrap_or_default());
        format!("{assigned}{kind} call {returned} {types} {target}({})\n", self.list(args, false))
    }

    fn ret(&self, value: &str) -> String {
        format!("ret {} {}\n}}\n", self.result.ty, if self.result.ty == "void" { "" } else { value })
    }

    fn callee(&self) -> String {
        let names = self.param_names();
        let mut code =
            format!("define {} @{}.callee({}) {{\n", self.returned(), self.name, self.list(&names, true));
        if self.named.is_some() {
            code += "%slot = alloca ptr, addrspace(5)
                %list = addrspacecast ptr addrspace(5) %slot to ptr
                call void @llvm.va_start.p0(ptr %list)\n";
        }
        for (index, (item @ Item { ty, .. }, name)) in self.params.iter().zip(&names).enumerate() {
            match item.attribute {
                "sret" => {
                    let value = item.load(&mut code, name);
                    _ = writeln!(code, "store {ty} {value}, ptr addrspace(5) {name}");
                }
                "byval" => {
                    _ = writeln!(code, "{name}.copy = load {ty}, ptr addrspace(5) {name}");
                    item.store(&mut code, &format!("{name}.copy"));
                }
                _ if self.named.is_some_and(|named| index >= named) => {
                    // As clang reads a list: each argument follows the last, at a multiple of four bytes.
                    let bytes = item.leaves.iter().map(|leaf| leaf.bits / 8).sum::<usize>();
                    _ = writeln!(
                        code,
                        "{name}.from = load ptr, ptr %list
                        {name}.next = getelementptr i8, ptr {name}.from, i32 {bytes}
                        store ptr {name}.next, ptr %list
                        {name} = load {ty}, ptr {name}.from, align 4"
                    );
                    item.store(&mut code, name);
                }
                _ => item.store(&mut code, name),
            }
        }
        let result = self.result.load(&mut code, "%result");
        code + &self.ret(&result)
    }

    fn caller(&self) -> String {
        let (name, returned, names) = (self.name, self.returned(), self.param_names());
        let (callee, params) = (format!("@{name}.callee"), self.list(&names, true));
        let mut code = format!("declare {returned} {callee}({params})\n");
        // A variadic function cannot pass its arguments on, and llc defines no `amdgpu_gfx` function beside a kernel.
        let forwards = self.named.is_none() && self.convention != GRAPHICS;
        let forwarder = if forwards { format!("@{name}.forwarder") } else { callee.clone() };
        if forwards {
            // A `byval` object is in the frame of the function that has it as a parameter.
            let kind = if self.params.iter().any(|item| item.attribute == "byval") { "" } else { "tail" };
            _ = writeln!(code, "define {returned} {forwarder}({params}) noinline {{");
            code += &(self.call("%result", kind, &callee, &names) + &self.ret("%result"));
        }
        _ = writeln!(
            code,
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %records) {{
            %id = call i32 @llvm.amdgcn.workitem.id.x()
            %record = getelementptr [{} x i8], ptr addrspace(1) %records, i32 %id",
            2 * HALF_RECORD
        );
        let mut args = Vec::new();
        for (item @ Item { ty, .. }, name) in self.params.iter().zip(&names) {
            let value = if item.attribute == "sret" { "poison".into() } else { item.load(&mut code, name) };
            let is_in_memory = ["byval", "sret"].contains(&item.attribute);
            if is_in_memory {
                _ = writeln!(
                    code,
                    "{name} = alloca {ty}, addrspace(5)\nstore {ty} {value}, ptr addrspace(5) {name}"
                );
            }
            args.push(if is_in_memory { name.clone() } else { value });
        }
        _ = writeln!(
            code,
            "%way = and i32 %id, 3
            %is_first = icmp ult i32 %id, 4
            %target = select i1 %is_first, ptr {callee}, ptr {forwarder}
            switch i32 %way, label %end [i32 0, label %direct i32 1, label %forwarded i32 2, label %indirect]"
        );
        for (way, target) in [("direct", &*callee), ("forwarded", &forwarder), ("indirect", "%target")] {
            let result = format!("%{way}.result");
            _ = write!(code, "{way}:\n{}", self.call(&result, "", target, &args));
            self.result.store(&mut code, &result);
            if let Some(item) = self.params.first().filter(|item| item.attribute == "sret") {
                _ = writeln!(code, "{result} = load {}, ptr addrspace(5) %p0", item.ty);
                item.store(&mut code, &result);
            }
            code += "br label %end\n";
        }
        code + "end:\nret void\n}\n"
    }

    fn launch(&self) -> Launch {
        let (mut rng, mut before, mut after) = (fastrand::Rng::with_seed(1), Vec::<u8>::new(), Vec::new());
        for lane in 0..LANES {
            // Without bit 6 in any byte, no float is a NaN, which a move may change.
            let mut record: Vec<u8> = (0..2 * HALF_RECORD).map(|_| rng.u8(..) & !0x40).collect();
            let scalars = self.params.iter().filter(|item| item.attribute == "inreg" && lane > 0);
            for field in
                scalars.flat_map(|item| &item.leaves).map(|leaf| leaf.offset..leaf.offset + leaf.bits / 8)
            {
                record[field.clone()].copy_from_slice(&before[field]);
            }
            before.extend(&record);
            if lane % 4 != IDLE {
                self.params.iter().chain([&self.result]).for_each(|item| item.echo(&mut record));
            }
            after.extend(record);
        }
        let [before, after] = [before, after].map(|bytes| Values::from_bytes(Scalar::Unsigned(4), &bytes));
        let records = Buffer { before: Some(before), after: Some((after, Tolerance::Exact)) };
        super::launch(self.name, LANES, Arg::Buffer(records))
    }
}
