-- The twin of raytracer.tiny.
local abs, floor, max, min, sqrt = math.abs, math.floor, math.max, math.min, math.sqrt
local EPSILON = 0.0001
local MAX_BOUNCES = 4

local function vector(x, y, z) return { x = x, y = y, z = z } end
local function add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
local function subtract(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
local function multiply(a, b) return vector(a.x * b.x, a.y * b.y, a.z * b.z) end
local function scale(a, k) return vector(a.x * k, a.y * k, a.z * k) end
local function dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end
local function length(a) return sqrt(dot(a, a)) end
local function unit(a) return scale(a, 1 / length(a)) end

local function cross(a, b)
  return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
end

local function plain(colour, mirror)
  return { colour_at = function() return colour end, mirror = mirror }
end

local function chequered(light, dark)
  local function colour_at(point)
    return (floor(point.x) + floor(point.z)) % 2 == 0 and light or dark
  end
  return { colour_at = colour_at, mirror = 0.2 }
end

local function hit_sphere(sphere, ray)
  local offset = subtract(sphere.centre, ray.origin)
  local along = dot(offset, ray.direction)
  local square = sphere.radius * sphere.radius - dot(offset, offset) + along * along
  if square < 0 then return nil end
  return along - sqrt(square)
end

local function hit_floor(ground, ray)
  if ray.direction.y >= 0 then return nil end
  return (ground.height - ray.origin.y) / ray.direction.y
end

local function clip(span, low, high, origin, direction)
  local first = (low - origin) / direction
  local second = (high - origin) / direction
  span.near = max(span.near, min(first, second))
  span.far = min(span.far, max(first, second))
end

local function hit_box(box, ray)
  local span = { near = -1e9, far = 1e9 }
  clip(span, box.low.x, box.high.x, ray.origin.x, ray.direction.x)
  clip(span, box.low.y, box.high.y, ray.origin.y, ray.direction.y)
  clip(span, box.low.z, box.high.z, ray.origin.z, ray.direction.z)
  if span.near > span.far then return nil end
  return span.near
end

local function distance_to(shape, ray)
  if shape.kind == "sphere" then return hit_sphere(shape, ray) end
  if shape.kind == "box" then return hit_box(shape, ray) end
  return hit_floor(shape, ray)
end

local function normal_at(shape, point)
  if shape.kind == "sphere" then return unit(subtract(point, shape.centre)) end
  if shape.kind == "floor" then return vector(0, 1, 0) end
  if abs(point.x - shape.low.x) < EPSILON then return vector(-1, 0, 0) end
  if abs(point.x - shape.high.x) < EPSILON then return vector(1, 0, 0) end
  if abs(point.z - shape.low.z) < EPSILON then return vector(0, 0, -1) end
  if abs(point.z - shape.high.z) < EPSILON then return vector(0, 0, 1) end
  return vector(0, 1, 0)
end

local function nearest_hit(scene, ray)
  scene.rays = scene.rays + 1
  local nearest
  for _, shape in ipairs(scene.shapes) do
    local distance = distance_to(shape, ray)
    if distance and distance >= EPSILON and (not nearest or distance < nearest.distance) then
      nearest = { shape = shape, distance = distance }
    end
  end
  return nearest
end

local function lighting(scene, point, normal, reflected)
  local total = scene.ambient
  for _, light in ipairs(scene.lights) do
    local offset = subtract(light.position, point)
    local direction = unit(offset)
    local facing = dot(normal, direction)
    if facing > 0 then
      local blocker = nearest_hit(scene, { origin = point, direction = direction })
      if not blocker or blocker.distance >= length(offset) then
        local shine = max(0, dot(reflected, direction))
        for _ = 1, 4 do shine = shine * shine end
        total = add(total, scale(light.colour, facing + shine))
      end
    end
  end
  return total
end

local function trace(scene, ray, bounces)
  local hit = nearest_hit(scene, ray)
  if not hit then return scale(scene.sky, 1 - ray.direction.y / 2) end
  local point = add(ray.origin, scale(ray.direction, hit.distance))
  local normal = normal_at(hit.shape, point)
  local reflected = subtract(ray.direction, scale(normal, 2 * dot(ray.direction, normal)))
  local material = hit.shape.material
  local colour = multiply(material.colour_at(point), lighting(scene, point, normal, reflected))
  if material.mirror == 0 or bounces == MAX_BOUNCES then return colour end
  local mirrored = trace(scene, { origin = point, direction = reflected }, bounces + 1)
  return add(scale(colour, 1 - material.mirror), scale(mirrored, material.mirror))
end

local function build_scene()
  local tiles = chequered(vector(0.9, 0.9, 0.9), vector(0.1, 0.1, 0.2))
  local shapes = { { kind = "floor", height = 0, material = tiles } }
  for i = 0, 11 do
    local x = i % 4 * 2.1 - 3.3
    local z = floor(i / 4) * 2.3 - 1.1
    local material = plain(vector(0.3 + i % 3 * 0.3, 0.9 - i / 16, 0.2 + i % 2 * 0.6), i % 3 * 0.35)
    if i % 5 == 2 then
      local high = vector(x + 0.6, 1.3, z + 0.6)
      shapes[#shapes + 1] = { kind = "box", low = vector(x - 0.6, 0, z - 0.6), high = high, material = material }
    else
      shapes[#shapes + 1] = { kind = "sphere", centre = vector(x, 0.8, z), radius = 0.8, material = material }
    end
  end
  local lights = {
    { position = vector(-6, 8, -5), colour = vector(0.7, 0.6, 0.5) },
    { position = vector(5, 6, -3), colour = vector(0.3, 0.4, 0.6) },
  }
  return { shapes = shapes, lights = lights, ambient = vector(0.1, 0.1, 0.1), sky = vector(0.4, 0.6, 0.9), rays = 0 }
end

local function to_byte(level) return floor(255 * sqrt(min(1, level))) end

local function render(scene, eye, target, size)
  local forward = unit(subtract(target, eye))
  local right = unit(cross(vector(0, 1, 0), forward))
  local up = cross(forward, right)
  local pixels = {}
  for row = 0, size - 1 do
    for column = 0, size - 1 do
      local across = scale(right, (column + 0.5) / size - 0.5)
      local upward = scale(up, 0.5 - (row + 0.5) / size)
      local colour = trace(scene, { origin = eye, direction = unit(add(forward, add(across, upward))) }, 0)
      pixels[#pixels + 1] = { red = to_byte(colour.x), green = to_byte(colour.y), blue = to_byte(colour.z) }
    end
  end
  return pixels
end

local function main(size)
  local scene = build_scene()
  local digest, bright = 0, 0
  for _, pixel in ipairs(render(scene, vector(1.7, 4.2, -7.9), vector(0, 0.5, 1), size)) do
    digest = (digest * 31 + pixel.red + 3 * pixel.green + 7 * pixel.blue) % 1000003
    if pixel.red + pixel.green + pixel.blue > 600 then bright = bright + 1 end
  end
  print(("rays %d bright %d digest %d"):format(scene.rays, bright, digest))
end

main(tonumber(arg[1]) or 400)
