// Draws a function's blocks in layers, each below all those that lead to it other than round a loop.

/** @typedef {{label: string, line: number, lines: number[], targets: number[], layer: number, x: number}} Block */

const BLOCK = {width: 84, height: 22, across: 96, down: 46, margin: 24};

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} content */
function shape(tag, attributes, ...content) {
    const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
    Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
    made.append(...content);
    return made;
}

/** @param {Line[]} all @param {number[]} lines @returns {Map<number, Block>} */
function blocksOf(all, lines) {
    const blocks = new Map();
    /** @type {Block | undefined} */
    let block;
    for (const line of lines) {
        const [text, , named] = all[line];
        if (named.length && text[0] !== ' ') {
            blocks.set(named[0], block = {label: text.slice(0, -1), line, lines: [], targets: [], layer: 0, x: 0});
        } else if (block) {
            block.lines.push(line);
            block.targets = [...new Set(named)];
        }
    }
    return blocks;
}

/** Reverse postorder, by a search with its own stack. @param {Map<number, Block>} blocks @returns {Block[]} */
function ordered(blocks) {
    const [seen, finished] = [new Set(), /** @type {Block[]} */ ([])];
    for (const root of blocks.values()) {
        const path = seen.has(root) ? [] : [{block: root, left: [...root.targets]}];
        seen.add(root);
        for (let top; (top = path.at(-1));) {
            const next = blocks.get(top.left.pop() ?? -1);
            if (!next) {
                finished.push(top.block);
                path.pop();
            } else if (!seen.has(next)) {
                seen.add(next);
                path.push({block: next, left: [...next.targets]});
            }
        }
    }
    return finished.reverse();
}

/** Gives each block its layer, and the first free column from that of the block above it.
 * @param {Map<number, Block>} blocks */
function layOut(blocks) {
    const order = ordered(blocks);
    const [placed, free] = [new Set(), /** @type {number[]} */ ([])];
    /** @type {Map<Block, number>} */
    const wanted = new Map();
    for (const block of order) {
        block.x = Math.max(wanted.get(block) ?? 0, free[block.layer] ?? 0);
        free[block.layer] = block.x + 1;
        placed.add(block);
        for (const next of block.targets.flatMap(target => blocks.get(target) ?? []).filter(it => !placed.has(it))) {
            next.layer = Math.max(next.layer, block.layer + 1);
            wanted.set(next, Math.min(wanted.get(next) ?? Infinity, block.x));
        }
    }
}

/** @param {Block} block */
function cornerOf(block) {
    return [BLOCK.margin + block.x * BLOCK.across, 10 + block.layer * BLOCK.down];
}

/** An edge that passes other layers goes round them: down on the right, and up on the left.
 * @param {Block} from @param {Block} to */
function edge(from, to) {
    const [[x1, y1], [x2, y2], {width, height, margin}] = [cornerOf(from), cornerOf(to), BLOCK];
    const [isBack, bulge] = [to.layer <= from.layer, Math.min(margin, 10 + 2 * Math.abs(to.layer - from.layer))];
    let path = `M${x1 + width / 2},${y1 + height} L${x2 + width / 2},${y2}`;
    if (isBack) {
        path = `M${x1},${y1 + height - 5} C${x1 - bulge},${y1 + height} ${x2 - bulge},${y2} ${x2},${y2 + 5}`;
    } else if (to.layer > from.layer + 1) {
        const side = Math.max(x1, x2) + width + bulge;
        path = `M${x1 + width},${y1 + height / 2} C${side},${y1 + height} ${side},${y2} ${x2 + width},${y2 + height / 2}`;
    }
    return shape('path', {d: path, class: isBack ? 'edge back' : 'edge', 'marker-end': 'url(#arrow)'});
}

class Graph {
    /** @param {Element} view @param {Line[]} lines @param {(label: number) => void} choose */
    constructor(view, lines, choose) {
        this.view = view;
        this.lines = lines;
        this.choose = choose;
        /** @type {Map<Block, Element>} */
        this.drawn = new Map();
    }

    /** @param {number[]} lines */
    show(lines) {
        const blocks = blocksOf(this.lines, lines);
        layOut(blocks);
        const arrow = {id: 'arrow', markerWidth: 6, markerHeight: 6, refX: 6, refY: 3, orient: 'auto'};
        const picture = shape('svg', {}, shape('marker', arrow, shape('path', {d: 'M0,0 L6,3 L0,6 z'})));
        let [right, bottom] = [0, 0];
        this.drawn.clear();
        for (const block of blocks.values()) {
            block.targets.flatMap(target => blocks.get(target) ?? []).forEach(next => picture.append(edge(block, next)));
            const [[x, y], {width, height}, name] = [cornerOf(block), BLOCK, block.label.replace(/^cold /, '')];
            const drawn = shape('g', {transform: `translate(${x} ${y})`},
                shape('title', {}, `${block.label}: ${block.lines.length} statement(s)`),
                shape('rect', {width, height, rx: 4}),
                shape('text', {x: width / 2, y: height / 2}, name.length > 12 ? `${name.slice(0, 6)}…${name.slice(-5)}` : name));
            drawn.addEventListener('click', () => this.choose(block.line));
            this.drawn.set(block, drawn);
            [right, bottom] = [Math.max(right, x + width), Math.max(bottom, y + height)];
        }
        this.drawn.forEach(drawn => picture.append(drawn));
        picture.setAttribute('width', String(right + BLOCK.margin));
        picture.setAttribute('height', String(bottom + 10));
        this.view.replaceChildren(picture);
    }

    /** @param {(line: number) => string} markOf */
    refresh(markOf) {
        for (const [block, drawn] of this.drawn) {
            const marks = [block.line, ...block.lines].map(markOf);
            const mark = ['marked', 'related'].find(style => marks.includes(style)) ?? '';
            drawn.setAttribute('class', `block ${block.label.startsWith('cold ') ? 'cold' : ''} ${mark}`);
        }
        (this.view.querySelector('.marked') ?? this.view.querySelector('.related'))?.scrollIntoView({block: 'nearest', inline: 'nearest'});
    }
}
