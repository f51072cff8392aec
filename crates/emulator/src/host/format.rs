//! C's `printf`, with OpenCL's vectors. A conversion that is unknown or has no argument is printed as it stands.

use half::f16;

/// The greatest width or precision.
const MAX_FIELD: usize = 1 << 14;

/// The bytes of the arguments that remain.
pub(super) enum Arguments<'a> {
    /// HIP's: 8 bytes for a number, and a multiple of 8 for a string.
    Packed(&'a [u8]),
    /// OpenCL's, each with its size.
    Sized(&'a [u8], &'a [usize]),
}

impl<'a> Arguments<'a> {
    fn next(&mut self) -> Option<&'a [u8]> {
        match self {
            Arguments::Packed(bytes) => bytes.split_off(..8),
            Arguments::Sized(bytes, sizes) => bytes.split_off(..*sizes.split_off_first()?),
        }
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = |bytes: &[u8]| bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
        let padded = match self {
            Arguments::Packed([]) => return None,
            Arguments::Packed(bytes) => {
                bytes.split_off(..(length(bytes) + 1).next_multiple_of(8).min(bytes.len()))?
            }
            Arguments::Sized(..) => self.next()?,
        };
        Some(&padded[..length(padded)])
    }
}

/// Appends the text to `out`. It stops soon after that has `limit` bytes.
pub(super) fn format(mut text: &[u8], mut arguments: Arguments, out: &mut Vec<u8>, limit: usize) {
    while let Some((&first, rest)) = text.split_first().filter(|_| out.len() <= limit) {
        let mut after = rest;
        let is_converted = first == b'%'
            && Conversion::read(&mut after, &mut arguments)
                .and_then(|it| it.write(&mut arguments, out))
                .is_some();
        out.extend((!is_converted).then_some(first));
        text = if is_converted { after } else { rest };
    }
}

#[derive(Default)]
struct Conversion {
    is_left: bool,
    has_zeros: bool,
    is_alternative: bool,
    /// What stands before a number that is not negative.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
    lanes: Option<usize>,
    /// Those of an integer, by its length modifier.
    bits: Option<u32>,
    letter: u8,
}

fn eat(text: &mut &[u8], start: &str) -> bool {
    text.strip_prefix(start.as_bytes()).map(|rest| *text = rest).is_some()
}

/// Digits, none at all for 0, or a star for the next argument.
fn count(text: &mut &[u8], arguments: &mut Arguments) -> Option<i32> {
    let value = if eat(text, "*") {
        number(arguments.next()?)? as i32
    } else {
        let digits = text.split_off(..text.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
        digits
            .iter()
            .fold(0i32, |value, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
    };
    (value.unsigned_abs() as usize <= MAX_FIELD).then_some(value)
}

fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

impl Conversion {
    /// Reads what follows a `%`.
    fn read(text: &mut &[u8], arguments: &mut Arguments) -> Option<Conversion> {
        let flags = text.split_off(..text.iter().take_while(|byte| b"-+ #0'".contains(byte)).count())?;
        let has = |flag| flags.contains(&flag);
        let width = count(text, arguments)?;
        let precision = if eat(text, ".") { usize::try_from(count(text, arguments)?).ok() } else { None };
        let mut sizes = [("v16", 16), ("v2", 2), ("v3", 3), ("v4", 4), ("v8", 8)].into_iter();
        let lanes = sizes.find(|size| eat(text, size.0)).map(|size| size.1);
        let mut lengths = [
            ("hh", 8),
            ("hl", 32),
            ("h", 16),
            ("ll", 64),
            ("l", 64),
            ("j", 64),
            ("z", 64),
            ("t", 64),
            ("L", 64),
        ]
        .into_iter();
        Some(Conversion {
            is_left: has(b'-') || width < 0,
            has_zeros: has(b'0'),
            is_alternative: has(b'#'),
            plus: if has(b'+') {
                "+"
            } else if has(b' ') {
                " "
            } else {
                ""
            },
            width: width.unsigned_abs() as usize,
            precision,
            lanes,
            bits: lengths.find(|length| eat(text, length.0)).map(|length| length.1),
            letter: *text.split_off_first()?,
        })
    }

    /// It writes nothing if it fails.
    fn write(&self, arguments: &mut Arguments, out: &mut Vec<u8>) -> Option<()> {
        match self.letter {
            b'%' => out.push(b'%'),
            b'n' => _ = arguments.next()?,
            b'c' => self.pad("", &[number(arguments.next()?)? as u8], false, out),
            b's' => {
                let string = arguments.string()?;
                self.pad("", &string[..string.len().min(self.precision.unwrap_or(usize::MAX))], false, out);
            }
            b'p' => match number(arguments.next()?)? {
                0 => self.pad("", b"(nil)", false, out),
                address => self.pad("0x", format!("{address:x}").as_bytes(), false, out),
            },
            letter if b"diouxXfFeEgGaA".contains(&letter) => {
                let (bytes, lanes) = (arguments.next()?, self.lanes.unwrap_or(1));
                // Three lanes take the room of four.
                let size =
                    Some(bytes.len() / lanes.next_power_of_two()).filter(|size| (1..=8).contains(size))?;
                for (index, lane) in bytes.chunks(size).take(lanes).enumerate() {
                    out.extend((index > 0).then_some(b','));
                    match b"diouxX".contains(&letter) {
                        true => self.integer(number(lane)?, 8 * size as u32, out),
                        false => self.float(number(lane)?, size, out),
                    }
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn pad(&self, prefix: &str, body: &[u8], may_have_zeros: bool, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let [before, zeros, after] = match (self.is_left, self.has_zeros && may_have_zeros) {
            (true, _) => [0, 0, room],
            (false, true) => [0, room, 0],
            (false, false) => [room, 0, 0],
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.bytes().chain(std::iter::repeat_n(b'0', zeros)).chain(body.iter().copied()));
        out.resize(out.len() + after, b' ');
    }

    fn integer(&self, value: u64, stored_bits: u32, out: &mut Vec<u8>) {
        let unused = 64 - self.bits.unwrap_or(if self.lanes.is_some() { 64 } else { 32 }).min(stored_bits);
        let (signed, value) = ((value << unused) as i64 >> unused, value << unused >> unused);
        let marked = |mark| if self.is_alternative && value != 0 { mark } else { "" };
        let (prefix, digits) = match self.letter {
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{value:o}")),
            b'x' => (marked("0x"), format!("{value:x}")),
            b'X' => (marked("0X"), format!("{value:X}")),
            _ => (if signed < 0 { "-" } else { self.plus }, signed.unsigned_abs().to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let octal_mark = if self.is_alternative && self.letter == b'o' { digits.len() + 1 } else { 0 };
        let length = self.precision.unwrap_or(1).max(octal_mark);
        self.pad(prefix, format!("{digits:0>length$}").as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, bits: u64, size: usize, out: &mut Vec<u8>) {
        let value = match size {
            2 => f16::from_bits(bits as u16).to_f64(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        let mut prefix = if bits >> (8 * size - 1) != 0 { "-" } else { self.plus }.to_owned();
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.to_owned(), String::new()),
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(value, precision)),
            b'g' => self.shortest(value, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(value, self.precision)
            }
        };
        digits.extend((self.is_alternative && value.is_finite() && !digits.contains('.')).then_some('.'));
        digits += &exponent;
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    /// `%g`.
    fn shortest(&self, value: f64, significant: usize) -> (String, String) {
        let (mut digits, exponent) = match scientific(value, significant - 1) {
            (_, power) if (-4..significant as i32).contains(&power) => {
                (format!("{value:.0$}", (significant as i32 - 1 - power) as usize), String::new())
            }
            parts => with_exponent(parts),
        };
        if !self.is_alternative && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        (digits, exponent)
    }
}

fn scientific(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), power.parse().unwrap_or_default())
}

fn with_exponent((digits, power): (String, i32)) -> (String, String) {
    (digits, format!("e{power:+03}"))
}

/// `%a`, without its `0x`.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let power = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let precision = precision.unwrap_or(DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4));
    let kept = precision.min(DIGITS);
    // Exact, as there are 53 bits at most.
    let scaled = (u64::from(biased != 0) << 52 | fraction) as f64 / (1u64 << (4 * (DIGITS - kept))) as f64;
    let digits = format!("{:01$x}", scaled.round_ties_even() as u64, kept + 1);
    let (first, rest) = digits.split_at(1);
    (format!("{first}{}{rest:0<precision$}", if precision > 0 { "." } else { "" }), format!("p{power:+}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(text: &str, arguments: Arguments) -> String {
        let mut out = Vec::new();
        format(text.as_bytes(), arguments, &mut out, 100);
        String::from_utf8(out).unwrap()
    }

    fn packed(text: &str, words: &[u64]) -> String {
        print(text, Arguments::Packed(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()))
    }

    #[test]
    fn vectors_have_commas_and_three_lanes_are_padded() {
        let bytes = [1, 0, 0xfe, 0xff, 3, 0, 9, 9, 0, 0x3c, 0, 0xc1, b'o', b'k', 0, 0];
        assert_eq!(print("%2v3hd|%.1v2hf|%s", Arguments::Sized(&bytes, &[8, 4, 4])), " 1,-2, 3|1.0,-2.5|ok");
    }

    #[test]
    fn a_string_takes_its_own_room_whatever_is_printed_of_it() {
        let words = [u64::from_le_bytes(*b"abcdefgh"), 0, b'x'.into(), 7];
        assert_eq!(packed("%.2s|%-20s|%d", &words), format!("ab|{:20}|7", "x"));
    }

    #[test]
    fn what_cannot_be_converted_stands() {
        assert_eq!(packed("%y %d %99999999999d %d %s %", &[5]), "%y 5 %99999999999d %d %s %");
        assert_eq!(packed("%16384d%16384d", &[1, 2]).len(), MAX_FIELD);
    }
}
