// A column of text that has elements only for the rows in sight, so that its length costs nothing.

/** `line` is a line of IR, and `sources` are lines of the source.
 * @typedef {{text: string, margin: string, style: string, line: number | null, sources: number[]}} Row */

const ROW_HEIGHT = 18;
const LONGEST_ROW = 2000;

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} style @param {(Node | string)[]} content */
function element(tag, style, ...content) {
    const made = document.createElement(tag);
    made.className = style;
    made.append(...content);
    return made;
}

class Rows {
    /**
     * @param {Element} view
     * @param {(row: Row) => HTMLElement} draw
     * @param {(row: Row) => string} markOf The style that the selection gives a row, if any.
     */
    constructor(view, draw, markOf) {
        this.view = view;
        this.draw = draw;
        this.markOf = markOf;
        /** @type {Row[]} */
        this.rows = [];
        this.sheet = view.appendChild(element('div', 'sheet'));
        view.addEventListener('scroll', () => this.paint());
        new ResizeObserver(() => this.paint()).observe(view);
    }

    /** @param {Row[]} rows */
    show(rows) {
        this.rows = rows;
        this.sheet.style.height = `${rows.length * ROW_HEIGHT}px`;
        this.sheet.style.paddingTop = '0';
        this.sheet.replaceChildren();
        this.paint();
    }

    paint() {
        const first = Math.max(0, Math.floor(this.view.scrollTop / ROW_HEIGHT) - 10);
        const inSight = this.rows.slice(first, first + Math.ceil(this.view.clientHeight / ROW_HEIGHT) + 20);
        this.sheet.style.paddingTop = `${first * ROW_HEIGHT}px`;
        this.sheet.replaceChildren(...inSight.map(row => {
            const drawn = this.draw(row.text.length > LONGEST_ROW ? {...row, text: `${row.text.slice(0, LONGEST_ROW)}…`} : row);
            drawn.className = `row ${row.style} ${this.markOf(row)}`;
            drawn.dataset.margin = row.margin;
            return drawn;
        }));
    }

    /** Scrolls to the first row that is wanted, unless one is in sight. Gives whether there is one.
     * @param {(row: Row) => boolean} isWanted */
    reveal(isWanted) {
        const top = Math.ceil(this.view.scrollTop / ROW_HEIGHT);
        if (this.rows.slice(top, top + Math.floor(this.view.clientHeight / ROW_HEIGHT) - 1).some(isWanted)) return true;
        const index = this.rows.findIndex(isWanted);
        if (index >= 0) this.view.scrollTop = index * ROW_HEIGHT - this.view.clientHeight / 3;
        return index >= 0;
    }

    /** Shows the selection. */
    refresh() {
        const found = ['marked', 'related'].some(style => this.reveal(row => this.markOf(row) === style));
        this.paint();
        return found;
    }
}
