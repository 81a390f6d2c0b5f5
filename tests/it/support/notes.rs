//! A text format whose lines make its loader use each part of `LoadContext`.

use hecs_assets::*;

#[derive(Clone, Debug, Default)]
pub struct Note {
    pub text: String,
    pub needs: Vec<Handle<Note>>,
}

impl Asset for Note {
    fn byte_size(&self) -> usize {
        self.text.len()
    }
}

impl Note {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), needs: Vec::new() }
    }
}

/// Lines are parted by `;`. One that is no command is text.
pub struct NoteLoader;

impl Loader for NoteLoader {
    type Asset = Note;

    fn extensions(&self) -> &[&str] {
        &["note", "memo"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Note> {
        let mut note = Note::default();
        for line in context.bytes().await?.text()?.split(';').map(str::trim) {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("need", path) => note.needs.push(context.load(path)),
                ("take", path) => note.text += &context.load_value::<Note>(path).await?.text,
                ("take-needs-of", path) => {
                    for need in &context.load_value::<Note>(path).await?.needs {
                        note.text += &need.clone().await?.text;
                    }
                }
                ("read", path) => note.text += &context.read(path).await?.text()?,
                ("part", rest) => {
                    let (name, text) = rest.split_once(' ').unwrap();
                    let part = context.add(&format!("Part{}", note.needs.len()), Note::new(text));
                    context.add_label(&format!("Part/{name}"), &part);
                    note.needs.push(part);
                }
                ("progress", share) => context.set_progress(share.parse().unwrap()),
                ("fail", cause) => return Err(Error::malformed(cause)),
                ("panic", message) => panic!("{message}"),
                _ => note.text += line,
            }
        }
        Ok(note)
    }
}
