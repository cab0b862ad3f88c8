// Fills the columns, and keeps them in step with the chosen function, pass and selection.

/**
 * What has been clicked: a line of the source, and perhaps a line of IR, or a value of one numbering of one function.
 * @typedef {{source?: number, line?: number | null, value?: {number: number, owner: number, numbering: number}}} Mark
 */

const MOST_REMARKS = 500;

/** @param {string} selector */
function find(selector) {
    return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** A column that shows one version of one function, as IR or as machine code. */
class Column {
    /** @param {Page} page @param {HTMLElement} section @param {boolean} isIr */
    constructor(page, section, isIr) {
        this.page = page;
        this.isIr = isIr;
        this.owner = 0;
        this.numbering = 0;
        const view = /** @type {Element} */ (section.querySelector('.rows'));
        this.rows = new Rows(view, row => this.draw(row), row => this.markOf(row.line));
    }

    /** @param {number} owner @param {number} stage @param {Row[]} rows */
    show(owner, stage, rows) {
        this.owner = owner;
        this.numbering = this.page.versions.at(owner, stage).numbering;
        this.rows.show(rows);
    }

    /** The number that the marked value has here. */
    markedValue() {
        const value = this.page.mark.value;
        return value?.owner === this.owner && value.numbering === this.numbering ? value.number : null;
    }

    /** @param {number | null} line */
    markOf(line) {
        if (line === null) return '';
        const [[text, sources], {mark}, value] = [this.page.recording.lines[line], this.page, this.markedValue()];
        const isUse = value !== null && mentions(text, value);
        const isDefinition = isUse && text.startsWith('  %') && pieces(text)[1][1] === value;
        if (value === null ? line === mark.line : isDefinition) return 'marked';
        return isUse || (value === null && mark.source !== undefined && sources.includes(mark.source)) ? 'related' : '';
    }

    /** @param {Row} row */
    draw(row) {
        const drawn = element('div', '', ...(this.isIr ? pieces(row.text) : []).map(([piece, number]) => {
            if (number === null) return piece;
            const value = element('span', number === this.markedValue() ? 'value marked' : 'value', piece);
            value.addEventListener('click', event => {
                event.stopPropagation();
                this.markValue(number, row);
            });
            return value;
        }));
        if (!this.isIr) drawn.append(row.text);
        drawn.addEventListener('click', () => this.page.setMark({line: row.line, source: row.sources[0]}));
        return drawn;
    }

    /** Its line in the source is that of its definition. @param {number} number @param {Row} clicked */
    markValue(number, clicked) {
        const definition = this.rows.rows.find(row => row.text.startsWith('  %') && pieces(row.text)[1][1] === number);
        const source = definition?.sources[0] ?? clicked.sources[0];
        this.page.setMark({source, value: {number, owner: this.owner, numbering: this.numbering}});
    }
}

class Page {
    /** @param {Recording} recording */
    constructor(recording) {
        this.recording = recording;
        this.versions = new Versions(recording);
        /** @type {Mark} */
        this.mark = {};
        this.stage = recording.stages.length - 1;
        this.owner = this.largestFunction();
        this.menu = /** @type {HTMLSelectElement} */ (find('#function'));
        this.ir = new Column(this, find('#ir'), true);
        this.code = new Column(this, find('#code'), false);
        this.columns = new Set([this.ir, this.code]);
        this.graph = new Graph(find('#graph .drawing'), recording.lines, line => this.setMark({line}));
        this.source = new Rows(find('#source .rows'), row => {
            const drawn = element('div', '', row.text);
            drawn.addEventListener('click', () => this.markSource(row.sources[0]));
            return drawn;
        }, row => (row.sources[0] === this.mark.source ? 'marked' : ''));
    }

    start() {
        const {title, backend, failure, source, stages} = this.recording;
        document.title = `${title} · irtool report`;
        find('#title').textContent = title;
        find('#code h2').textContent = `Machine code, from ${backend}`;
        find('#total').textContent = `${stages.reduce((sum, stage) => sum + stage.milliseconds, 0).toFixed(2)} ms`;
        Object.assign(find('#failure'), {textContent: failure, hidden: !failure});
        this.source.show(source.map((text, index) => ({text, margin: String(index + 1), style: '', line: null, sources: [index]})));
        this.menu.addEventListener('change', () => this.open(Number(this.menu.value)));
        find('#ir button').addEventListener('click', () => this.pin());
        document.addEventListener('keydown', event => {
            const step = {j: 1, k: -1}[event.key.toLowerCase()];
            const isPlain = !(event.ctrlKey || event.metaKey || event.altKey) && event.target !== this.menu;
            if (step && isPlain && stages[this.stage + step]) this.go(this.owner, this.stage + step);
        });
        this.open(this.owner);
    }

    largestFunction() {
        const size = (/** @type {number} */ owner) => this.linesOf(owner, this.stage).filter(line => line[1].length).length;
        const sizes = this.recording.functions.map((_, owner) => (owner ? size(owner) + this.linesOf(owner, this.stage).length / 1e6 : 0));
        return sizes.reduce((best, next, owner) => (next > sizes[best] ? owner : best), 0);
    }

    /** @param {number} owner @param {number} stage */
    linesOf(owner, stage) {
        return this.versions.at(owner, stage).lines.map(line => this.recording.lines[line]);
    }

    /** Shows a function with its source, and no mark. @param {number} owner */
    open(owner) {
        this.mark = {};
        this.go(owner, this.stage);
        const first = this.linesOf(owner, this.stage).find(line => line[1].length)?.[1].at(-1);
        this.source.reveal(row => row.sources[0] === first);
    }

    /** @param {number} owner @param {number} stage */
    go(owner, stage) {
        Object.assign(this, {owner, stage});
        const {stages, code, lines} = this.recording;
        this.showIr(this.ir, find('#ir h2 span'));
        this.graph.show(this.versions.at(owner, stage).lines);
        const instructions = code[owner] ?? [[owner ? 'This function is gone by the end.' : '', null]];
        this.code.show(owner, stages.length - 1, instructions.map(([text, line]) => (
            {text, line, margin: '', style: '', sources: line === null ? [] : lines[line][1]}
        )));
        this.listFunctions();
        this.listPasses();
        this.listRemarks();
        this.setMark(this.mark);
        if (!this.ir.rows.refresh()) this.ir.rows.reveal(row => row.margin !== '');
    }

    /** @param {Column} column @param {HTMLElement} heading */
    showIr(column, heading) {
        const {owner, stage, recording: {stages, lines}} = this;
        const change = stage > 0 && stages[stage].changes[owner];
        const signed = change ? difference(this.versions.at(owner, stage - 1).lines, change)
            : this.versions.at(owner, stage).lines.map(line => /** @type {[string, number]} */ (['', line]));
        const rows = signed.map(([margin, line]) => {
            const [text, sources, blocks] = lines[line];
            const style = [{'+': 'added', '-': 'dropped'}[margin], blocks.length && text[0] !== ' ' && 'label'];
            return {text, margin, line, sources, style: style.filter(Boolean).join(' ')};
        });
        const absent = {text: 'This function is not in the module at this point.', margin: '', line: null, sources: [], style: ''};
        column.show(owner, stage, rows.length || !owner ? rows : [absent]);
        heading.textContent = stage ? `IR after ${stage}. ${stages[stage].pass}${change ? '' : ', unchanged'}` : 'IR as it is read';
    }

    /** Keeps what the IR column shows in a new one beside it. */
    pin() {
        const [heading, close] = [element('span', ''), element('button', '', 'Close')];
        const section = element('section', 'pinned', element('h2', '', heading, close), element('div', 'rows'));
        find('#ir').before(section);
        const column = new Column(this, section, true);
        this.columns.add(column);
        this.showIr(column, heading);
        column.rows.view.scrollTop = this.ir.rows.view.scrollTop;
        close.addEventListener('click', () => {
            this.columns.delete(column);
            section.remove();
        });
    }

    listFunctions() {
        const {changes} = this.recording.stages[this.stage];
        const listed = document.createDocumentFragment();
        this.recording.functions.forEach((name, owner) => {
            const isChanged = this.stage > 0 && changes[owner];
            if (isChanged || owner === this.owner || this.versions.at(owner, this.stage).lines.length) {
                listed.append(new Option(isChanged ? `${name} •` : name, String(owner)));
            }
        });
        this.menu.replaceChildren(listed);
        this.menu.value = String(this.owner);
    }

    listPasses() {
        const longest = Math.max(...this.recording.stages.map(stage => stage.milliseconds));
        const buttons = this.recording.stages.map(({pass, milliseconds, statements, changes}, stage) => {
            const edits = (stage && changes[this.owner]?.edits) || [];
            const [added, dropped] = [edits.reduce((sum, edit) => sum + edit[2].length, 0), edits.reduce((sum, edit) => sum + edit[1], 0)];
            const button = element('button', edits.length || !stage ? '' : 'idle', element('span', '', pass),
                element('small', '', edits.length ? `+${added} −${dropped}` : ''), element('small', '', stage ? milliseconds.toFixed(3) : ''));
            button.title = `The module has ${statements} statements after it`;
            button.style.setProperty('--share', `${(30 * milliseconds) / (longest || 1)}%`);
            button.addEventListener('click', () => this.go(this.owner, stage));
            return button;
        });
        const hadFocus = find('#passes').contains(document.activeElement);
        find('#passes').replaceChildren(...buttons);
        buttons[this.stage].setAttribute('aria-current', 'step');
        buttons[this.stage].scrollIntoView({block: 'nearest'});
        if (hadFocus) buttons[this.stage].focus();
    }

    listRemarks() {
        const remarks = this.recording.stages[this.stage].remarks.filter(([owner]) => (owner ?? 0) === this.owner);
        const listed = remarks.slice(0, MOST_REMARKS).map(([, source, message]) => {
            const paragraph = element('p', source === null ? '' : 'located', source === null ? message : `Line ${source + 1}: ${message}`);
            if (source !== null) paragraph.addEventListener('click', () => this.setMark({source}));
            return paragraph;
        });
        const more = remarks.length - listed.length;
        find('#remarks').replaceChildren(...listed, ...(more ? [element('p', '', `and ${more} more, which --remarks prints`)] : []));
    }

    /** Goes to a function that has the line, if the one that is shown does not. A hat has no code, but what follows it has.
     * @param {number} source */
    markSource(source) {
        const owners = [this.owner, ...this.recording.functions.keys()];
        const ownerOf = (/** @type {number} */ wanted) => owners.find(it => this.linesOf(it, this.stage).some(line => line[1].includes(wanted)));
        const owner = ownerOf(source) ?? ownerOf(source + 1) ?? this.owner;
        this.mark = {source};
        if (owner !== this.owner) this.go(owner, this.stage);
        else this.setMark(this.mark);
    }

    /** @param {Mark} mark */
    setMark(mark) {
        this.mark = mark;
        this.columns.forEach(column => column.rows.refresh());
        this.source.refresh();
        this.graph.refresh(line => this.ir.markOf(line));
    }
}

unpack(find('#history').textContent ?? '').then(recording => new Page(recording).start());
