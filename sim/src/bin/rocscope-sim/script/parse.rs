//! Splits a script into commands and blocks, and a command into its words.

use std::ffi::CString;
use std::str::FromStr;

use crate::{Error, Result, number};

/// The commands that `end` closes.
const BLOCKS: [&str; 5] = ["repeat", "threads", "fork", "capture", "group"];

pub struct Command {
    pub name: String,
    pub rest: String,
    pub body: Vec<Command>,
}

pub fn parse(sources: &[&str]) -> Result<Vec<Command>> {
    let mut script = String::new();
    for source in sources {
        script += &match source.strip_prefix('@') {
            Some(path) => std::fs::read_to_string(path)
                .map_err(|error| Error::Usage(format!("{path}: {error}")))?,
            None => source.to_string(),
        };
        script.push('\n');
    }
    let lines = script
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    let lines = lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(|line| line.split(';'));
    block(
        &mut lines.map(str::trim).filter(|line| !line.is_empty()),
        None,
    )
}

fn block<'a>(
    lines: &mut impl Iterator<Item = &'a str>,
    opened_by: Option<&str>,
) -> Result<Vec<Command>> {
    let mut commands = Vec::new();
    loop {
        let mut command = match (lines.next(), opened_by) {
            (Some("end"), Some(_)) | (None, None) => return Ok(commands),
            (None, Some(name)) => return Err(Error::Usage(format!("{name} has no end"))),
            (Some(line), _) => Command::new(line),
        };
        if BLOCKS.contains(&command.name.as_str()) {
            command.body = block(lines, Some(&command.name))?;
        }
        commands.push(command);
    }
}

impl Command {
    pub fn new(line: &str) -> Self {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        Self {
            name: name.into(),
            rest: rest.trim().into(),
            body: Vec::new(),
        }
    }
}

/// What follows a command's name. Each word is taken once, and none may be left over.
pub struct Words<'a>(&'a str, Vec<&'a str>);

impl<'a> Words<'a> {
    pub fn new(rest: &'a str) -> Self {
        Self(rest, rest.split_whitespace().collect())
    }

    fn take(&mut self, matches: impl Fn(&'a str) -> Option<&'a str>) -> Option<&'a str> {
        let position = self.1.iter().position(|word| matches(word).is_some())?;
        matches(self.1.remove(position))
    }

    /// The next word that is not `KEY=VALUE`.
    pub fn optional(&mut self) -> Option<&'a str> {
        self.take(|word| (!word.contains('=')).then_some(word))
    }

    pub fn word(&mut self) -> Result<&'a str> {
        self.optional()
            .ok_or_else(|| Error::Usage("a word is missing".into()))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        number(self.word()?)
    }

    /// The next word as a count, or 1.
    pub fn count(&mut self) -> Result<u64> {
        self.optional().map_or(Ok(1), number)
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(|word| (word == name).then_some(word)).is_some()
    }

    pub fn option(&mut self, key: &str) -> Option<&'a str> {
        self.take(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number_or<T: FromStr>(&mut self, key: &str, default: T) -> Result<T> {
        self.option(key).map_or(Ok(default), number)
    }

    /// All the words left, with the blanks between them.
    pub fn rest(&mut self) -> &'a str {
        let start = |word: &&str| word.as_ptr().addr() - self.0.as_ptr().addr();
        let rest = self.1.first().map_or("", |word| &self.0[start(word)..]);
        self.1.clear();
        rest
    }

    pub fn finish(self) -> Result {
        match self.1.first() {
            Some(word) => Err(Error::Usage(format!("{word:?} is not understood"))),
            None => Ok(()),
        }
    }
}

/// Text in which `\xHH` stands for any byte.
pub fn unescape(text: &str) -> Result<CString> {
    let refuse = || Error::Usage(format!("{text:?} has a bad \\x escape"));
    let mut parts = text.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).ok_or_else(refuse)?;
        bytes.push(u8::from_str_radix(digits, 16).map_err(|_| refuse())?);
        bytes.extend(rest.as_bytes());
    }
    CString::new(bytes).map_err(|_| refuse())
}

pub fn unknown(word: &str) -> Error {
    Error::Usage(format!("{word:?} is not known"))
}
