// The twin of diff.tiny.
"use strict";

const WORDS = (
  "the a of river stone light morning window garden letter quietly carries under between old " +
  "green remembers opens station winter small harbour and but never again"
).split(" ");
let seed = 23;

function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

const sentence = () => Array.from({ length: 3 + random(7) }, () => WORDS[random(WORDS.length)]).join(" ");

function revise(lines) {
  const revised = [];
  for (let line of lines) {
    const choice = random(40);
    if (choice === 0) continue;
    if (choice === 1) revised.push(sentence());
    if (choice === 2 || choice === 3) {
      const words = line.split(" ");
      const at = random(words.length);
      words[at] = WORDS[random(WORDS.length)];
      line = words.join(" ");
    }
    revised.push(line);
  }
  return revised;
}

function slide(path, old, fresh) {
  while (path.x < old.length && path.y < fresh.length && old[path.x] === fresh[path.y]) {
    path.x++;
    path.y++;
  }
  return path;
}

function shortestPath(old, fresh) {
  let frontier = [slide({ x: 0, y: 0, edit: null, previous: null }, old, fresh)];
  for (;;) {
    const end = frontier.find((path) => path.x >= old.length && path.y >= fresh.length);
    if (end) return end;
    const next = [];
    for (let k = 0; k <= frontier.length; k++) {
      let path;
      if (k === 0 || (k < frontier.length && frontier[k - 1].x < frontier[k].x)) {
        const from = frontier[k];
        path = { x: from.x, y: from.y + 1, edit: "add", previous: from };
      } else {
        const from = frontier[k - 1];
        path = { x: from.x + 1, y: from.y, edit: "remove", previous: from };
      }
      next.push(slide(path, old, fresh));
    }
    frontier = next;
  }
}

function hunksOf(old, fresh) {
  const steps = [];
  for (let path = shortestPath(old, fresh); path.previous !== null; path = path.previous) steps.push(path);
  const hunks = [];
  let hunk = null;
  for (const { edit, previous: from } of steps.reverse()) {
    if (hunk === null || hunk.start + hunk.removed.length !== from.x) {
      hunk = { start: from.x, removed: [], added: [] };
      hunks.push(hunk);
    }
    if (edit === "add") hunk.added.push(fresh[from.y]);
    else hunk.removed.push(old[from.x]);
  }
  return hunks;
}

function writePatch(hunks) {
  const lines = [];
  for (const hunk of hunks) {
    lines.push(`@${hunk.start}`);
    for (const line of hunk.removed) lines.push(`-${line}`);
    for (const line of hunk.added) lines.push(`+${line}`);
  }
  return lines.join("\n");
}

function applyPatch(old, patch) {
  const result = [];
  let at = 0;
  function copyUntil(end) {
    while (at < end) result.push(old[at++]);
  }
  for (const line of patch.split("\n")) {
    if (line === "") continue;
    const rest = line.slice(1);
    if (line[0] === "@") {
      copyUntil(Number(rest));
    } else if (line[0] === "+") {
      result.push(rest);
    } else {
      if (old[at] !== rest) throw new Error(`the patch does not fit at line ${at}`);
      at++;
    }
  }
  copyUntil(old.length);
  return result;
}

function editDistance(a, b) {
  let above = [];
  for (let j = 0; j <= b.length; j++) above.push(j);
  for (const letter of a) {
    const row = [above[0] + 1];
    for (let j = 0; j < b.length; j++) {
      const replace = above[j] + (letter === b[j] ? 0 : 1);
      row.push(Math.min(replace, row[j] + 1, above[j + 1] + 1));
    }
    above = row;
  }
  return above[b.length];
}

function main(revisions) {
  let lines = Array.from({ length: 800 }, sentence);
  const totals = { hunks: 0, characters: 0, distance: 0 };
  for (let revision = 0; revision < revisions; revision++) {
    const revised = revise(lines);
    const hunks = hunksOf(lines, revised);
    const patch = writePatch(hunks);
    if (applyPatch(lines, patch).join("\n") !== revised.join("\n")) throw new Error("the patch is wrong");
    totals.hunks += hunks.length;
    totals.characters += patch.length;
    for (const { removed, added } of hunks) {
      for (let i = 0; i < Math.min(removed.length, added.length); i++) {
        totals.distance += editDistance(removed[i], added[i]);
      }
    }
    lines = revised;
  }
  console.log(`hunks ${totals.hunks} characters ${totals.characters} distance ${totals.distance}`);
  console.log(`${lines.length} lines, from: ${lines[0]}`);
}

main(Number(process.argv[2] ?? 300));
