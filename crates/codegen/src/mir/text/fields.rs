//! The text of registers, modifiers and the other small parts that both forms share.

use wavesmith_ir::text::{Parsed, Token, Tokens, to_text};
use wavesmith_isa::{
    self as isa, Dim, Dpp, Dpp8, DppControl, Extension, ModifierFlags, Modifiers, Nsa, Omod, Reg, RegRange,
    Scope, Sdwa, Select, Unused,
};

use crate::mir::convention::{CALL_SGPR_CHOICES, CallSgprs};
use crate::mir::registers::Registers;
use crate::mir::{DescriptorSource, Frame, Function, Inst};

/// As the IR's `Text`, which this crate cannot implement for the types of `isa`.
pub(super) trait Field: Sized {
    fn text(&self) -> String;
    fn read(tokens: &mut Tokens) -> Parsed<Self>;
}

macro_rules! field {
    ($($ty:ty),*: |$it:ident| $text:expr, |$tokens:ident| $read:expr) => {$(
        impl Field for $ty {
            fn text(&self) -> String {
                let $it = *self;
                $text
            }

            fn read($tokens: &mut Tokens) -> Parsed<Self> {
                $read.ok_or_else(|| $tokens.error("this is out of range"))
            }
        }
    )*};
}

fn pick<T: Copy>(choices: &[T], index: u8) -> Option<T> {
    choices.get(usize::from(index)).copied()
}

field!(bool, u8, u16, u32, i32: |it| to_text(&it), |tokens| Some(tokens.parse()?));
field!(Omod: |it| (it as u8).text(), |tokens| pick(&Omod::ALL, tokens.parse()?));
field!(Scope: |it| (it as u8).text(), |tokens| pick(&Scope::ALL, tokens.parse()?));
field!(Dim: |it| (it as u8).text(), |tokens| pick(&Dim::ALL, tokens.parse()?));
field!(ModifierFlags: |it| it.bits().text(), |tokens| ModifierFlags::from_bits(tokens.parse()?));
field!(Nsa: |it| format!("{:?}", it.vgprs()), |tokens| {
    Nsa::new(&tokens.expect("[").and_then(|()| tokens.list("]", u8::read))?)
});
field!(Reg: |it| it.to_string(), |tokens| Some(RegRange::read(tokens)?).filter(|it| it.len == 1).map(|it| it.first));
field!(Option<Reg>: |it| it.map_or_else(String::new, |reg| reg.text()), |tokens| Some(Some(Reg::read(tokens)?)));
field!(CallSgprs: |it| it.0.text(), |tokens| Some(CallSgprs(Reg::read(tokens)?)).filter(|it| CALL_SGPR_CHOICES.contains(&it.0)));
field!(Registers: |it| format!("[{}]", it.iter().map(|reg| reg.text()).collect::<Vec<_>>().join(", ")), |tokens| {
    let regs = tokens.expect("[").and_then(|()| tokens.list("]", Reg::read))?;
    regs.iter().all(|reg| reg.as_vgpr().or(reg.as_sgpr()).is_some()).then(|| regs.into_iter().collect())
});

impl Field for RegRange {
    fn text(&self) -> String {
        self.to_string()
    }

    fn read(tokens: &mut Tokens) -> Parsed<RegRange> {
        let mut name = tokens.take(Token::Word, "a register")?.to_owned();
        let (mut first, mut len) = (name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0), 1);
        if matches!(&*name, "s" | "v" | "a" | "ttmp") && tokens.eat("[") {
            first = tokens.integer()?;
            let last: u8 = tokens.expect(":").and_then(|()| tokens.integer())?;
            tokens.expect("]")?;
            (name, len) = (format!("{name}[{first}:{last}]"), last.saturating_sub(first).min(31) + 1);
        }
        let numbered = [Reg::sgpr(first), Reg::vgpr(first), Reg::agpr(first), Reg::ttmp(first)]
            .map(|reg| reg.range(len));
        let special =
            (0..=Reg::SCC.index() as u8).flat_map(|index| [1, 2].map(|len| Reg::sgpr(index).range(len)));
        (numbered.into_iter().chain(special).find(|range| range.text() == name))
            .ok_or_else(|| tokens.error(format!("unknown register `{name}`")))
    }
}

impl Field for Option<DescriptorSource> {
    fn text(&self) -> String {
        match self {
            Some(DescriptorSource::GlobalTable { table, offset }) => format!("{table}:{offset}"),
            Some(DescriptorSource::BaseInGlobalTable { table, offset }) => format!("base:{table}:{offset}"),
            Some(DescriptorSource::Caller) => "caller".to_owned(),
            _ => "launch".to_owned(),
        }
    }

    fn read(tokens: &mut Tokens) -> Parsed<Self> {
        if tokens.eat("launch") {
            return Ok(Some(DescriptorSource::Launch));
        }
        if tokens.eat("caller") {
            return Ok(Some(DescriptorSource::Caller));
        }
        let is_base = tokens.eat("base") && tokens.eat(":");
        let (table, (), offset) = (Reg::read(tokens)?, tokens.expect(":")?, tokens.parse()?);
        Ok(Some(match is_base {
            true => DescriptorSource::BaseInGlobalTable { table, offset },
            false => DescriptorSource::GlobalTable { table, offset },
        }))
    }
}

/// `dpp[control, row mask, bank mask, bound control, fetch inactive]`, `dpp8[selectors, fetch inactive]`, or
/// `sdwa[result, unused bits, source, source, sign extension]`.
impl Field for Extension {
    fn text(&self) -> String {
        match *self {
            Extension::None => String::new(),
            Extension::Dpp(Dpp { control, row_mask, bank_mask, bound_ctrl, fetch_inactive }) => {
                let rest = [row_mask, bank_mask, bound_ctrl.into(), fetch_inactive.into()].map(u16::from);
                format!("dpp{:?}", [&[control.bits().unwrap_or(u16::MAX)][..], &rest].concat())
            }
            Extension::Dpp8(it) => format!("dpp8{:?}", [it.bits(), it.fetch_inactive.into()]),
            Extension::Sdwa(Sdwa { dst, unused, sources: [first, second], sext }) => {
                format!("sdwa{:?}", [dst as u8, unused as u8, first as u8, second as u8, sext])
            }
        }
    }

    fn read(tokens: &mut Tokens) -> Parsed<Extension> {
        let dpp = |[control, rows, banks, bound, fetch]: [u16; 5]| {
            let (control, row_mask, bank_mask) = (DppControl::from_bits(control)?, rows as u8, banks as u8);
            Some(Dpp { control, row_mask, bank_mask, bound_ctrl: bound != 0, fetch_inactive: fetch != 0 })
        };
        let sdwa = |[dst, unused, first, second, sext]: [u8; 5]| {
            let sources = [pick(&Select::ALL, first)?, pick(&Select::ALL, second)?];
            Some(Sdwa { dst: pick(&Select::ALL, dst)?, unused: pick(&Unused::ALL, unused)?, sources, sext })
        };
        let dpp8 = |[selectors, fetch]: [u32; 2]| Dpp8::from_bits(selectors, fetch != 0);
        let extension = match tokens.word()? {
            "dpp" => dpp(tokens.parse()?).map(Extension::Dpp),
            "dpp8" => Some(Extension::Dpp8(dpp8(tokens.parse()?))),
            "sdwa" => sdwa(tokens.parse()?).map(Extension::Sdwa),
            _ => None,
        };
        extension.ok_or_else(|| tokens.error("this is no form of DPP or SDWA"))
    }
}

/// Written `{a=1 b=2}`, without the fields that have their default, and not at all if none is left.
pub(super) trait Record {
    fn differences(&self, default: &Self) -> Vec<String>;
    fn read_field(&mut self, key: &str, tokens: &mut Tokens) -> Parsed<()>;

    fn record(&self, before: &str, default: &Self) -> Option<String> {
        let fields = self.differences(default);
        (!fields.is_empty()).then(|| format!("{before} {{{}}}", fields.join(" ")))
    }

    fn read_record(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let mut is_open = tokens.eat("{");
        while is_open {
            self.read_field(tokens.word()?, tokens)?;
            is_open = !tokens.eat("}");
        }
        Ok(())
    }
}

/// A field is `name`, or `name in part`. A record may include the fields of a part that is one too.
macro_rules! record {
    ($ty:ty $([$base:ident])?: $($key:ident $(in $part:ident)?),*) => {
        impl Record for $ty {
            fn differences(&self, default: &Self) -> Vec<String> {
                let mut fields = Vec::new();
                $(fields.extend(self.$base.differences(&default.$base));)?
                $(if self$(.$part)?.$key != default$(.$part)?.$key {
                    fields.push(format!("{}={}", stringify!($key), self$(.$part)?.$key.text()));
                })*
                fields
            }

            fn read_field(&mut self, key: &str, tokens: &mut Tokens) -> Parsed<()> {
                $(if key == stringify!($key) {
                    return tokens.expect("=").and_then(|()| Field::read(tokens)).map(|it| self$(.$part)?.$key = it);
                })*
                Err(tokens.error(format!("unknown field `{key}`")))$(.or_else(|_| self.$base.read_field(key, tokens)))?
            }
        }
    };
}

record!(Modifiers: neg, abs, neg_hi, op_sel, op_sel_hi, clamp, omod, extension, offset, imm, glc in cache,
    slc in cache, dlc in cache, scope in cache, hint in cache, flags, dmask, dim, attribute, channel, wait);
record!(Inst [modifiers]: loose_addresses, sampler_offset);
record!(isa::Inst [modifiers]: nsa);
record!(Function: launch_sgprs, launch_vgprs, max_sgprs, max_vgprs, max_waves, min_sgprs, min_vgprs,
    overwritten, max_agprs, min_agprs, max_vector_registers);
record!(Frame: bytes, descriptor, wave_offset, epilog_address, is_second_half, float_mode, flat_init, vector_slots,
    whole_wave_slots, scalars_in_lanes, scalars_in_memory, first_spill_vgpr, descriptor_sgprs, saved_exec,
    far_offset, callable, has_stack, is_dynamic, call_sgprs, mask_slots, saved,
    whole_wave, saved_at_calls, switches_float_mode, callers_float_mode, never_returns, saved_agprs);
