//! Splits both script languages into lines of words.

use anyhow::{Context, Result, bail, ensure};
use wavesmith_test_support::Scalar;

/// A place in a script. `#` starts a comment, `\` continues a line, and commas and parentheses are blanks.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    rest: &'a str,
    pub line: usize,
}

fn is_blank(c: char) -> bool {
    c != '\n' && (c.is_whitespace() || matches!(c, ',' | '(' | ')'))
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Words { rest: text, line: first_line }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        taken
    }

    fn take_until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    /// The next word of this line.
    pub fn maybe_word(&mut self) -> Option<&'a str> {
        loop {
            self.take_until(|c| !is_blank(c));
            let continued = self.rest.strip_prefix('\\').map(|rest| rest.trim_start_matches(is_blank));
            match continued.and_then(|rest| rest.strip_prefix('\n')) {
                Some(next_line) => self.take(self.rest.len() - next_line.len()),
                None => break,
            };
        }
        if self.rest.starts_with('#') {
            self.take_until(|c| c == '\n');
        }
        let length = self.rest.find(|c| is_blank(c) || matches!(c, '\n' | '#')).unwrap_or(self.rest.len());
        let word = self.rest[..length].strip_suffix('\\').unwrap_or(&self.rest[..length]);
        (!word.is_empty()).then(|| self.take(word.len()))
    }

    /// The next word, of this line or a later one.
    pub fn any_word(&mut self) -> Option<&'a str> {
        loop {
            match self.maybe_word() {
                None if !self.rest.is_empty() => self.take(1),
                word => return word,
            };
        }
    }

    pub fn peek(mut self) -> Option<&'a str> {
        self.maybe_word()
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.maybe_word().context("the line ends early")
    }

    /// The first word of the next line that has one. This line must have no more.
    pub fn next_line(&mut self) -> Result<Option<&'a str>> {
        if let Some(word) = self.maybe_word() {
            bail!("`{word}` is not expected here");
        }
        Ok(self.any_word())
    }

    /// The next word of a block, or `None` at its `END`.
    pub fn in_block(&mut self) -> Result<Option<&'a str>> {
        Ok(Some(self.any_word().context("`END` is missing")?).filter(|&word| word != "END"))
    }

    pub fn rest_of_block(&mut self) -> Result<Vec<&'a str>> {
        std::iter::from_fn(|| self.in_block().transpose()).collect()
    }

    pub fn rest_of_line(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.maybe_word()).collect()
    }

    /// The following lines as they are, up to `END`.
    pub fn text_block(&mut self) -> Result<&'a str> {
        self.take_until(|c| c == '\n');
        let text = self.take(self.rest.find("END").context("`END` is missing")?);
        self.take("END".len());
        Ok(text.strip_prefix('\n').unwrap_or(text))
    }

    /// Passes over the next word if it is this one.
    pub fn eat(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.maybe_word().is_some()
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        ensure!(self.eat(word), "expected `{word}`");
        Ok(())
    }

    pub fn at_number(self) -> bool {
        self.peek().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)))
    }

    /// A negative number wraps.
    pub fn integer(&mut self) -> Result<u32> {
        Ok(Scalar::Unsigned(4).parse(self.word()?)? as u32)
    }

    pub fn float(&mut self) -> Result<f32> {
        Ok(f32::from_bits(Scalar::Float(4).parse(self.word()?)? as u32))
    }

    pub fn several<T: Default, const N: usize>(
        &mut self,
        read: fn(&mut Self) -> Result<T>,
    ) -> Result<[T; N]> {
        let mut values = std::array::from_fn(|_| T::default());
        for value in &mut values {
            *value = read(self)?;
        }
        Ok(values)
    }

    /// The integer after `keyword`, which must come next.
    pub fn integer_after(&mut self, keyword: &str) -> Result<u32> {
        self.expect(keyword)?;
        self.integer()
    }
}

/// What a name stands for. Case does not matter, and a number is a place in the table.
pub fn choose<T: Copy>(name: &str, table: &[(&str, T)]) -> Result<T> {
    let by_name = table.iter().find(|entry| entry.0.eq_ignore_ascii_case(name));
    let entry = by_name.or_else(|| table.get(name.parse::<usize>().ok()?));
    Ok(entry.with_context(|| format!("`{name}` is not one of the choices"))?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_continue_and_comments_end() {
        let mut words = Words::new("a (1, 2)\\\r\n 3 # b\r\n\r\nc", 1);
        assert_eq!(words.rest_of_line(), ["a", "1", "2", "3"]);
        assert_eq!((words.next_line().unwrap(), words.line), (Some("c"), 4));
    }
}
