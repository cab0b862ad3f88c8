-- The twin of diff.tiny.
local concat, insert, min = table.concat, table.insert, math.min
local seed = 23

local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local function words_of(text)
  local words = {}
  for word in text:gmatch("%S+") do insert(words, word) end
  return words
end

local WORDS = words_of("the a of river stone light morning window garden letter quietly carries under between old "
  .. "green remembers opens station winter small harbour and but never again")

local function sentence()
  local words = {}
  for i = 1, 3 + random(7) do words[i] = WORDS[random(#WORDS) + 1] end
  return concat(words, " ")
end

local function revise(lines)
  local revised = {}
  for _, line in ipairs(lines) do
    local choice = random(40)
    if choice == 1 then insert(revised, sentence()) end
    if choice == 2 or choice == 3 then
      local words = words_of(line)
      local at = random(#words) + 1
      words[at] = WORDS[random(#WORDS) + 1]
      line = concat(words, " ")
    end
    if choice ~= 0 then insert(revised, line) end
  end
  return revised
end

local function slide(path, old, new)
  while old[path.x + 1] and old[path.x + 1] == new[path.y + 1] do
    path.x = path.x + 1
    path.y = path.y + 1
  end
  return path
end

local function shortest_path(old, new)
  local old_count, new_count = #old, #new
  local frontier = { slide({ x = 0, y = 0 }, old, new) }
  while true do
    for _, path in ipairs(frontier) do
      if path.x >= old_count and path.y >= new_count then return path end
    end
    local next = {}
    for k = 1, #frontier + 1 do
      local left, right = frontier[k - 1], frontier[k]
      local path
      if not left or right and left.x < right.x then
        path = { x = right.x, y = right.y + 1, edit = "add", previous = right }
      else
        path = { x = left.x + 1, y = left.y, edit = "remove", previous = left }
      end
      next[k] = slide(path, old, new)
    end
    frontier = next
  end
end

local function hunks_of(old, new)
  local steps = {}
  local path = shortest_path(old, new)
  while path.previous do
    insert(steps, path)
    path = path.previous
  end
  local hunks, hunk = {}, nil
  for i = #steps, 1, -1 do
    local from = steps[i].previous
    if not hunk or hunk.start + #hunk.removed ~= from.x then
      hunk = { start = from.x, removed = {}, added = {} }
      insert(hunks, hunk)
    end
    if steps[i].edit == "add" then insert(hunk.added, new[from.y + 1]) else insert(hunk.removed, old[from.x + 1]) end
  end
  return hunks
end

local function write_patch(hunks)
  local lines = {}
  for _, hunk in ipairs(hunks) do
    insert(lines, "@" .. hunk.start)
    for _, line in ipairs(hunk.removed) do insert(lines, "-" .. line) end
    for _, line in ipairs(hunk.added) do insert(lines, "+" .. line) end
  end
  return concat(lines, "\n")
end

local function apply_patch(old, patch)
  local result, at = {}, 0
  local function copy_until(last)
    while at < last do
      at = at + 1
      insert(result, old[at])
    end
  end
  for sign, rest in patch:gmatch("([^\n])([^\n]*)") do
    if sign == "@" then
      copy_until(tonumber(rest))
    elseif sign == "+" then
      insert(result, rest)
    else
      if old[at + 1] ~= rest then error("the patch does not fit at line " .. at) end
      at = at + 1
    end
  end
  copy_until(#old)
  return result
end

local function edit_distance(a, b)
  local above = {}
  for j = 0, #b do above[j] = j end
  for i = 1, #a do
    local letter, row = a:byte(i), { [0] = i }
    for j = 1, #b do
      local replace = above[j - 1] + (letter == b:byte(j) and 0 or 1)
      row[j] = min(replace, row[j - 1] + 1, above[j] + 1)
    end
    above = row
  end
  return above[#b]
end

local function main(revisions)
  local lines = {}
  for i = 1, 800 do lines[i] = sentence() end
  local hunk_count, characters, distance = 0, 0, 0
  for _ = 1, revisions do
    local revised = revise(lines)
    local hunks = hunks_of(lines, revised)
    local patch = write_patch(hunks)
    assert(concat(apply_patch(lines, patch), "\n") == concat(revised, "\n"), "the patch is wrong")
    hunk_count = hunk_count + #hunks
    characters = characters + #patch
    for _, hunk in ipairs(hunks) do
      for i = 1, min(#hunk.removed, #hunk.added) do
        distance = distance + edit_distance(hunk.removed[i], hunk.added[i])
      end
    end
    lines = revised
  end
  print(("hunks %d characters %d distance %d"):format(hunk_count, characters, distance))
  print(("%d lines, from: %s"):format(#lines, lines[1]))
end

main(tonumber(arg[1]) or 300)
