-- The twin of clinic.tiny.
local floor, max, min = math.floor, math.max, math.min
local wrap, yield = coroutine.wrap, coroutine.yield
local seed = 5

local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local function new_queue() return { size = 0 } end

local function enqueue(queue, value)
  local link = { value = value }
  if queue.last then queue.last.next = link else queue.first = link end
  queue.last = link
  queue.size = queue.size + 1
end

local function dequeue(queue)
  local link = queue.first
  queue.first = link.next
  if not queue.first then queue.last = nil end
  queue.size = queue.size - 1
  return link.value
end

local function schedule(world, delay, task)
  local event = { time = world.now + delay, task = task }
  local agenda = world.agenda
  local at = #agenda + 1
  while at > 1 and agenda[at - 1].time <= event.time do
    agenda[at] = agenda[at - 1]
    at = at - 1
  end
  agenda[at] = event
end

local function new_station(name, staff)
  return { name = name, free = staff, urgent = new_queue(), routine = new_queue(), served = 0, waited = 0, longest = 0 }
end

local function acquire(world, request, task)
  local station = request.station
  if station.free > 0 then
    station.free = station.free - 1
    schedule(world, 0, task)
    return
  end
  enqueue(request.is_urgent and station.urgent or station.routine, task)
  station.longest = max(station.longest, station.urgent.size + station.routine.size)
end

local function release(world, station)
  if station.urgent.size > 0 then
    schedule(world, 0, dequeue(station.urgent))
  elseif station.routine.size > 0 then
    schedule(world, 0, dequeue(station.routine))
  else
    station.free = station.free + 1
  end
end

local function run(world)
  while #world.agenda > 0 do
    local event = table.remove(world.agenda)
    world.now = event.time
    world.events = world.events + 1
    local request = event.task()
    if request and request.kind == "sleep" then
      schedule(world, request.duration, event.task)
    elseif request then
      acquire(world, request, event.task)
    end
  end
end

local function sleep(duration) yield({ kind = "sleep", duration = duration }) end

local function visit(world, station, is_urgent, duration)
  local arrived = world.now
  yield({ kind = "acquire", station = station, is_urgent = is_urgent })
  station.waited = station.waited + world.now - arrived
  sleep(duration)
  station.served = station.served + 1
  release(world, station)
end

local function patient(world, clinic)
  local arrived = world.now
  local is_urgent = random(8) == 0
  if not is_urgent then
    if clinic.desk.routine.size > 6 then
      clinic.turned_away = clinic.turned_away + 1
      return
    end
    visit(world, clinic.desk, false, 4 + random(12))
  end
  visit(world, clinic.nurses, is_urgent, 10 + random(25))
  visit(world, clinic.doctors, is_urgent, 20 + random(40))
  while random(4) == 0 do
    visit(world, clinic.laboratory, is_urgent, 15 + random(30))
    sleep(30 + random(60))
    visit(world, clinic.doctors, true, 5 + random(15))
  end
  if random(3) > 0 then visit(world, clinic.pharmacy, false, 5 + random(20)) end
  local band = min(floor((world.now - arrived) / 100) + 1, #clinic.stays)
  clinic.stays[band] = clinic.stays[band] + 1
end

local function arrivals(world, clinic, count)
  for _ = 1, count do
    schedule(world, 0, wrap(function() patient(world, clinic) end))
    local is_rush_hour = world.now % 5000 < 800
    sleep(random(is_rush_hour and 8 or 16))
  end
  clinic.is_open = false
end

local function breaks(world, clinic, station)
  while clinic.is_open do
    sleep(300 + random(200))
    yield({ kind = "acquire", station = station, is_urgent = false })
    sleep(40)
    release(world, station)
  end
end

local function main(patients)
  local world = { now = 0, agenda = {}, events = 0 }
  local clinic = {
    desk = new_station("desk", 2),
    nurses = new_station("nurses", 4),
    doctors = new_station("doctors", 8),
    laboratory = new_station("laboratory", 2),
    pharmacy = new_station("pharmacy", 2),
    stays = { 0, 0, 0, 0, 0, 0, 0, 0 },
    turned_away = 0,
    is_open = true,
  }
  local stations = { clinic.desk, clinic.nurses, clinic.doctors, clinic.laboratory, clinic.pharmacy }
  schedule(world, 0, wrap(function() arrivals(world, clinic, patients) end))
  for _, station in ipairs(stations) do
    schedule(world, 0, wrap(function() breaks(world, clinic, station) end))
  end
  run(world)
  print(("time %d events %d turned away %d"):format(world.now, world.events, clinic.turned_away))
  for _, it in ipairs(stations) do
    print(("%s served %d waited %d longest queue %d"):format(it.name, it.served, it.waited, it.longest))
  end
  print("stays " .. table.concat(clinic.stays, " "))
end

main(tonumber(arg[1]) or 150000)
