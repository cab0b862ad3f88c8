// What history.rs has recorded, and each version of each function from it. The scripts here are joined into one.

/** @typedef {[text: string, sources: number[], blocks: number[]]} Line */
/** @typedef {{renumbered: boolean, edits: [kept: number, dropped: number, added: number[]][]}} Change */
/** @typedef {[owner: number | null, source: number | null, message: string]} Remark */
/** @typedef {{pass: string, milliseconds: number, statements: number, remarks: Remark[], changes: Record<number, Change>}} Stage */
/**
 * @typedef {object} Recording
 * @property {string} title
 * @property {string} backend
 * @property {string | null} failure
 * @property {string[]} source
 * @property {Line[]} lines
 * @property {string[]} functions
 * @property {Stage[]} stages
 * @property {Record<number, [text: string, line: number | null][]>} code
 */

/**
 * A function after some pass. Within one `numbering`, a number always means the same value.
 * @typedef {{lines: number[], numbering: number}} Version
 */

/** @param {string} encoded @returns {Promise<Recording>} */
function unpack(encoded) {
    const bytes = Uint8Array.from(atob(encoded), letter => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

/** Each line of a change, with + if it is new and - if it is gone.
 * @param {number[]} before @param {Change} change @returns {[sign: string, line: number][]} */
function difference(before, change) {
    /** @type {[string, number][]} */
    const signed = [];
    let next = 0;
    for (const [kept, dropped, added] of change.edits) {
        before.slice(next, next += kept).forEach(line => signed.push(['', line]));
        before.slice(next, next += dropped).forEach(line => signed.push(['-', line]));
        added.forEach(line => signed.push(['+', line]));
    }
    return signed;
}

class Versions {
    /** @param {Recording} recording */
    constructor(recording) {
        this.stages = recording.stages;
        /** @type {Map<number, Version[]>} */
        this.known = new Map();
    }

    /** Before the first stage, every function is empty.
     * @param {number} owner @param {number} stage @returns {Version} */
    at(owner, stage) {
        const versions = this.known.get(owner) ?? [{lines: [], numbering: 0}];
        this.known.set(owner, versions);
        while (versions.length <= stage + 1) {
            const [last, change] = [versions[versions.length - 1], this.stages[versions.length - 1].changes[owner]];
            versions.push(!change ? last : {
                lines: difference(last.lines, change).filter(([sign]) => sign !== '-').map(([, line]) => line),
                numbering: last.numbering + Number(change.renumbered)
            });
        }
        return versions[stage + 1];
    }
}

/** A line of IR in pieces, each with the number of the value that it names, if it does.
 * @param {string} text @returns {[piece: string, value: number | null][]} */
function pieces(text) {
    return text.split(/(%?"(?:[^"\\]|\\.)*"|%[\w.]+)/).map((piece, index) => {
        const number = index % 2 && piece[0] === '%' ? /(\d+)"?$/.exec(piece) : null;
        return [piece, number && Number(number[1])];
    });
}

/** @param {string} text @param {number} value */
function mentions(text, value) {
    return text.includes(String(value)) && pieces(text).some(piece => piece[1] === value);
}
