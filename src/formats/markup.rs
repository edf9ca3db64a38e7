//! Writes XML and HTML, escaping everything but the program's own literals.

use std::fmt::{Display, Write};

#[derive(Default)]
pub(crate) struct Markup(String);

/// A start tag that still takes attributes.
#[must_use = "a tag is closed by `end`, `text` or `with`"]
pub(crate) struct Tag<'a> {
    markup: &'a mut Markup,
    name: &'static str,
}

impl Markup {
    pub fn literal(&mut self, markup: &'static str) {
        self.0.push_str(markup);
    }

    pub fn text(&mut self, text: impl Display) {
        write!(Escaping(&mut self.0), "{text}").expect("a string takes any text");
    }

    pub fn tag(&mut self, name: &'static str) -> Tag<'_> {
        self.0.extend(["<", name]);
        Tag { markup: self, name }
    }

    /// Takes out what has been written.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.0)
    }
}

impl Tag<'_> {
    pub fn set(self, attribute: &'static str, value: impl Display) -> Self {
        self.markup.0.extend([" ", attribute, "=\""]);
        self.markup.text(value);
        self.markup.0.push('"');
        self
    }

    /// Sets attributes that are lengths, to a tenth of a pixel.
    pub fn at<const COUNT: usize>(self, lengths: [(&'static str, f64); COUNT]) -> Self {
        lengths
            .into_iter()
            .fold(self, |tag, (name, length)| tag.set(name, (length * 10.0).round() / 10.0))
    }

    pub fn end(self) {
        self.markup.0.push_str("/>");
    }

    pub fn text(self, text: impl Display) {
        self.with(|markup| markup.text(text));
    }

    pub fn with(self, content: impl FnOnce(&mut Markup)) {
        self.markup.0.push('>');
        content(self.markup);
        self.markup.0.extend(["</", self.name, ">"]);
    }
}

struct Escaping<'a>(&'a mut String);

impl Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        for letter in text.chars() {
            match letter {
                '&' => self.0.push_str("&amp;"),
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '"' | '\'' | '\t' | '\n' | '\r' => write!(self.0, "&#{};", u32::from(letter))?,
                // XML has no way at all to write these.
                '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => self.0.push('\u{fffd}'),
                _ => self.0.push(letter),
            }
        }
        Ok(())
    }
}
