-- The twin of roads.tiny.
local floor, max, sqrt = math.floor, math.max, math.sqrt
local SIDE = 90
local seed = 11

local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local function pick(items) return items[random(#items) + 1] end

local function new_heap(before) return { items = {}, size = 0, before = before } end

local function heap_add(heap, item)
  local items = heap.items
  local at = heap.size + 1
  heap.size = at
  while at > 1 do
    local parent = floor(at / 2)
    if not heap.before(item, items[parent]) then break end
    items[at] = items[parent]
    at = parent
  end
  items[at] = item
end

local function heap_take(heap)
  local items, size = heap.items, heap.size - 1
  local first, last = items[1], items[size + 1]
  items[size + 1] = nil
  heap.size = size
  if size == 0 then return first end
  local at = 1
  while 2 * at <= size do
    local child = 2 * at
    if child < size and heap.before(items[child + 1], items[child]) then child = child + 1 end
    if not heap.before(items[child], last) then break end
    items[at] = items[child]
    at = child
  end
  items[at] = last
  return first
end

local function merge_sort(items, key)
  if #items < 2 then return items end
  local middle = math.ceil(#items / 2)
  local left, right = {}, {}
  for i = 1, middle do left[i] = items[i] end
  for i = middle + 1, #items do right[i - middle] = items[i] end
  left, right = merge_sort(left, key), merge_sort(right, key)
  local merged, next = {}, 1
  for _, item in ipairs(left) do
    while right[next] and key(right[next]) < key(item) do
      merged[#merged + 1] = right[next]
      next = next + 1
    end
    merged[#merged + 1] = item
  end
  for i = next, #right do merged[#merged + 1] = right[i] end
  return merged
end

local function crow_flies(a, b)
  local dx, dy = a.x - b.x, a.y - b.y
  return floor(sqrt(dx * dx + dy * dy))
end

local function build_map()
  local towns, roads = {}, {}
  local function connect(from, to)
    if random(10) == 0 then return end
    local road = { from = from, to = to, cost = crow_flies(from, to) + 1 + random(120) }
    table.insert(roads, road)
    table.insert(from.roads, road)
    table.insert(to.roads, road)
  end
  for id = 1, SIDE * SIDE do
    local column, row = (id - 1) % SIDE, floor((id - 1) / SIDE)
    local x = column * 100 + random(80)
    local y = row * 100 + random(80)
    local town = { id = id, x = x, y = y, roads = {} }
    towns[id] = town
    if column > 0 then connect(town, towns[id - 1]) end
    if row > 0 then connect(town, towns[id - SIDE]) end
    if column > 0 and row > 0 and random(4) == 0 then connect(town, towns[id - SIDE - 1]) end
  end
  return { towns = towns, roads = roads }
end

local function other_end(road, town) return road.from == town and road.to or road.from end

local function filled(count, value)
  local items = {}
  for i = 1, count do items[i] = value end
  return items
end

local function find_route(map, start, goal)
  local best = filled(#map.towns, false)
  local open = new_heap(function(a, b) return a.estimate < b.estimate end)
  best[start.id] = { town = start, cost = 0, estimate = 0 }
  heap_add(open, best[start.id])
  while open.size > 0 do
    local step = heap_take(open)
    if step.town == goal then return step end
    if best[step.town.id] == step then
      for _, road in ipairs(step.town.roads) do
        local town = other_end(road, step.town)
        local cost = step.cost + road.cost
        local known = best[town.id]
        if not known or cost < known.cost then
          best[town.id] = { town = town, cost = cost, estimate = cost + crow_flies(town, goal), previous = step }
          heap_add(open, best[town.id])
        end
      end
    end
  end
end

local function spanning_cost(map)
  local leaders = {}
  for id = 1, #map.towns do leaders[id] = id end
  local function leader_of(id)
    while leaders[id] ~= id do
      leaders[id] = leaders[leaders[id]]
      id = leaders[id]
    end
    return id
  end
  local total = 0
  for _, road in ipairs(merge_sort(map.roads, function(road) return road.cost end)) do
    local a, b = leader_of(road.from.id), leader_of(road.to.id)
    if a ~= b then
      leaders[a] = b
      total = total + road.cost
    end
  end
  return total
end

local function most_hops(map, start)
  local hops = filled(#map.towns, -1)
  hops[start.id] = 0
  local queue, most = { start }, 0
  for _, town in ipairs(queue) do
    most = max(most, hops[town.id])
    for _, road in ipairs(town.roads) do
      local next = other_end(road, town)
      if hops[next.id] < 0 then
        hops[next.id] = hops[town.id] + 1
        queue[#queue + 1] = next
      end
    end
  end
  return most
end

local function main(years)
  local map = build_map()
  local cost, steps, spanning, hops = 0, 0, 0, 0
  for _ = 1, years do
    for _ = 1, 25 do
      local start = pick(map.towns)
      local step = find_route(map, start, pick(map.towns))
      if step then cost = cost + step.cost end
      while step do
        steps = steps + 1
        step = step.previous
      end
    end
    spanning = spanning + spanning_cost(map)
    hops = hops + most_hops(map, pick(map.towns))
    for _ = 1, 500 do
      local road = pick(map.roads)
      road.cost = road.cost + 15
    end
  end
  print(("cost %d steps %d spanning %d hops %d"):format(cost, steps, spanning, hops))
end

main(tonumber(arg[1]) or 12)
