//! Label maps in Protocol Buffers' text format, as AVA has them: `item { name: "stand" id: 12 }`.

use std::borrow::Cow;

use super::file::line_of;
use crate::base::error::Result;
use crate::catalog::message::at_line;

const LAYOUT: &str = "a label map has blocks such as `item { name: \"stand\" id: 12 }`";

pub(super) fn is_label_map(text: &str) -> bool {
    let mut tokens = Tokens(text);
    tokens.next().is_some_and(|word| word == "item" || word == "label") && tokens.next().is_some_and(|it| it == "{")
}

/// Visits the id and the name in each block.
pub(super) fn for_each_class(text: &str, mut visit: impl FnMut(&str, &str) -> Result<(), String>) -> Result<()> {
    let mut tokens = Tokens(text);
    while tokens.next().is_some() {
        let block_start = text.len() - tokens.0.len();
        let visited = block(&mut tokens).ok_or(LAYOUT.to_owned()).and_then(|(id, name)| visit(&id, &name));
        visited.map_err(|message| at_line(line_of(text, block_start), message))?;
    }
    Ok(())
}

fn block<'a>(tokens: &mut Tokens<'a>) -> Option<(Cow<'a, str>, Cow<'a, str>)> {
    tokens.next().filter(|token| token == "{")?;
    let mut id = None;
    let mut name = None;
    loop {
        match &*tokens.next()? {
            "}" => return id.zip(name),
            "id" | "label_id" => id = tokens.next(),
            "name" => name = tokens.next(),
            _ => drop(tokens.next()),
        }
    }
}

/// Words, braces and the contents of quotes. Colons, commas and comments lie between them.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = Cow<'a, str>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_filler = |character: char| character.is_whitespace() || matches!(character, ':' | ',' | ';');
        let mut text = self.0.trim_start_matches(is_filler);
        while text.starts_with('#') {
            text = text.split_once('\n')?.1.trim_start_matches(is_filler);
        }
        let end = match text.chars().next()? {
            quote @ ('"' | '\'') => return self.quoted(&text[1..], quote),
            '{' | '}' => 1,
            _ => text.find(|character| is_filler(character) || matches!(character, '{' | '}')).unwrap_or(text.len()),
        };
        self.0 = &text[end..];
        Some(text[..end].into())
    }
}

impl<'a> Tokens<'a> {
    /// A quote that is never closed ends the tokens.
    fn quoted(&mut self, text: &'a str, quote: char) -> Option<Cow<'a, str>> {
        let mut characters = text.chars();
        let mut contents = String::new();
        loop {
            match characters.next()? {
                '\\' => contents.extend(characters.next()),
                character if character != quote => contents.push(character),
                _ => break,
            }
        }
        self.0 = characters.as_str();
        Some(contents.into())
    }
}
