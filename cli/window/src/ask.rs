//! The box in which the user types an answer. Coordinates are in the stage's units.

use irtool_scratch_host::overlay::{Area, Canvas, Colour, TextStyle, Typesetter};
use winit::keyboard::NamedKey;

use crate::frames::Question;
use crate::layout::Point;
use crate::toolbar::INK;

const WHITE: Colour = 0xffffff;
const BORDER: Colour = 0xc3ccd9;
const ACCENT: Colour = 0x855cd6;
const QUESTION: TextStyle = TextStyle { size: 12.0, colour: INK, is_bold: true, is_centred: false };
const ANSWER: TextStyle = TextStyle { is_bold: false, ..QUESTION };
const MARGIN: f64 = 8.0;
const FIELD_HEIGHT: f64 = 32.0;
const LINE_HEIGHT: f64 = 18.0;
/// No more of a question would fit the stage.
const MOST_OF_QUESTION: usize = 2000;
/// No more letters than this fit the field, on either side of the cursor.
const MOST_SHOWN: usize = 400;

#[derive(Default)]
pub struct AskBox {
    /// That of its question.
    pub number: u64,
    /// The question.
    lines: Vec<String>,
    /// The letters on each side of the cursor. Those after it are in reverse, so that both ends move cheaply.
    before: Vec<char>,
    after: Vec<char>,
}

impl AskBox {
    pub fn new(question: &Question, stage: [u32; 2], typesetter: &mut Typesetter) -> AskBox {
        let [width, height] = stage.map(f64::from);
        let text: String = question.text.chars().take(MOST_OF_QUESTION).collect();
        let mut lines = QUESTION.wrap(&text, width - 5.0 * MARGIN, typesetter);
        let room = (height - FIELD_HEIGHT - 4.0 * MARGIN) / LINE_HEIGHT;
        lines.truncate(if text.is_empty() { 0 } else { room as usize });
        AskBox { number: question.number, lines, ..AskBox::default() }
    }

    pub fn insert(&mut self, text: &str) {
        self.before.extend(text.chars().filter(|letter| !letter.is_control()));
    }

    pub fn edit(&mut self, key: NamedKey) {
        match key {
            NamedKey::Space => self.before.push(' '),
            NamedKey::Backspace => _ = self.before.pop(),
            NamedKey::Delete => _ = self.after.pop(),
            NamedKey::ArrowLeft => self.after.extend(self.before.pop()),
            NamedKey::ArrowRight => self.before.extend(self.after.pop()),
            NamedKey::Home => self.after.extend(self.before.drain(..).rev()),
            NamedKey::End => self.before.extend(self.after.drain(..).rev()),
            _ => {}
        }
    }

    pub fn take_answer(&mut self) -> String {
        self.edit(NamedKey::End);
        self.before.drain(..).collect()
    }

    pub fn area(&self, stage: [u32; 2]) -> Area {
        let height = FIELD_HEIGHT + 2.0 * MARGIN + LINE_HEIGHT * self.lines.len() as f64;
        let [stage_width, stage_height] = stage.map(f64::from);
        Area::new([MARGIN, stage_height - MARGIN - height], [stage_width - 2.0 * MARGIN, height])
    }

    fn field(&self, stage: [u32; 2]) -> Area {
        let inner = self.area(stage).inset(MARGIN, MARGIN);
        Area { top: inner.top + inner.height - FIELD_HEIGHT, height: FIELD_HEIGHT, ..inner }
    }

    fn tick(&self, stage: [u32; 2]) -> Area {
        let field = self.field(stage);
        Area::around([field.left + field.width - FIELD_HEIGHT / 2.0, field.centre()[1]], FIELD_HEIGHT / 2.0 - 4.0)
    }

    pub fn is_on_tick(&self, point: Point, stage: [u32; 2]) -> bool {
        self.tick(stage).contains(point)
    }

    pub fn draw(&self, stage: [u32; 2], canvas: &mut Canvas<'_>) {
        let (whole, field, tick) = (self.area(stage), self.field(stage), self.tick(stage));
        canvas.bordered_box(whole, MARGIN, WHITE, BORDER);
        let mut line = Area { height: LINE_HEIGHT, ..whole.inset(1.5 * MARGIN, 5.0) };
        for text in &self.lines {
            canvas.text(text, line, QUESTION);
            line.top += LINE_HEIGHT;
        }
        canvas.bordered_box(field, FIELD_HEIGHT, WHITE, ACCENT);
        canvas.rounded_box(tick, tick.width, ACCENT);
        let mark = [[-6.0, 0.5], [-4.0, -1.5], [-1.5, 1.0], [4.5, -5.0], [6.5, -3.0], [-1.5, 5.0]];
        canvas.polygon(mark.map(|[x, y]| [tick.centre()[0] + x, tick.centre()[1] + y]), WHITE);
        let line = field.inset(1.5 * MARGIN, 0.0);
        self.draw_answer(Area { width: line.width - FIELD_HEIGHT, ..line }, canvas);
    }

    /// A long answer loses its start, so that the cursor shows.
    fn draw_answer(&self, line: Area, canvas: &mut Canvas<'_>) {
        let mut width_from = |start: usize| ANSWER.width(&String::from_iter(&self.before[start..]), canvas.typesetter);
        let starts: Vec<usize> = (self.before.len().saturating_sub(MOST_SHOWN)..self.before.len()).collect();
        let too_early = starts.partition_point(|&start| width_from(start) > line.width - 3.0 * MARGIN);
        let start = starts.get(too_early).copied().unwrap_or(self.before.len());
        let cursor = Area::new([line.left + width_from(start), line.top + MARGIN], [1.0, line.height - 2.0 * MARGIN]);
        let shown: String = self.before[start..].iter().chain(self.after.iter().rev().take(MOST_SHOWN)).collect();
        canvas.text(&shown, line, ANSWER);
        canvas.rounded_box(cursor, 0.0, INK);
    }
}

#[cfg(test)]
mod tests {
    use winit::keyboard::NamedKey::{ArrowLeft, Backspace, Delete, Home, Space};

    use super::*;

    #[test]
    fn a_long_question_is_wrapped() {
        let question = Question { number: 0, text: "Is it Sydney, or is it Canberra? ".repeat(5) };
        let ask = AskBox::new(&question, [480, 360], &mut Typesetter::default());
        assert_eq!((ask.lines.len(), ask.lines.concat()), (3, question.text));
    }

    #[test]
    fn an_answer_is_edited_at_the_cursor() {
        let mut ask = AskBox::default();
        ask.insert("xAdzä\r");
        [ArrowLeft, Backspace, Space, Home, Delete].into_iter().for_each(|key| ask.edit(key));
        assert_eq!(ask.take_answer(), "Ad ä");
        assert_eq!(ask.take_answer(), "");
    }
}
