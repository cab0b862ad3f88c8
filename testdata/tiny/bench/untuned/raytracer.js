// The twin of raytracer.tiny.
"use strict";

const EPSILON = 0.0001;
const MAX_BOUNCES = 4;

const vector = (x, y, z) => ({ x, y, z });
const add = (a, b) => vector(a.x + b.x, a.y + b.y, a.z + b.z);
const subtract = (a, b) => vector(a.x - b.x, a.y - b.y, a.z - b.z);
const multiply = (a, b) => vector(a.x * b.x, a.y * b.y, a.z * b.z);
const scale = (a, k) => vector(a.x * k, a.y * k, a.z * k);
const dot = (a, b) => a.x * b.x + a.y * b.y + a.z * b.z;
const length = (a) => Math.sqrt(dot(a, a));
const unit = (a) => scale(a, 1 / length(a));
const cross = (a, b) => vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);

const plain = (colour, mirror) => ({ colourAt: () => colour, mirror });

function chequered(light, dark) {
  const colourAt = (point) => (Math.abs(Math.floor(point.x) + Math.floor(point.z)) % 2 === 0 ? light : dark);
  return { colourAt, mirror: 0.2 };
}

function hitSphere(sphere, ray) {
  const offset = subtract(sphere.centre, ray.origin);
  const along = dot(offset, ray.direction);
  const square = sphere.radius * sphere.radius - dot(offset, offset) + along * along;
  return square < 0 ? null : along - Math.sqrt(square);
}

function hitFloor(ground, ray) {
  return ray.direction.y >= 0 ? null : (ground.height - ray.origin.y) / ray.direction.y;
}

function clip(span, low, high, origin, direction) {
  const first = (low - origin) / direction;
  const second = (high - origin) / direction;
  span.near = Math.max(span.near, Math.min(first, second));
  span.far = Math.min(span.far, Math.max(first, second));
}

function hitBox(box, ray) {
  const span = { near: -1e9, far: 1e9 };
  clip(span, box.low.x, box.high.x, ray.origin.x, ray.direction.x);
  clip(span, box.low.y, box.high.y, ray.origin.y, ray.direction.y);
  clip(span, box.low.z, box.high.z, ray.origin.z, ray.direction.z);
  return span.near > span.far ? null : span.near;
}

function distanceTo(shape, ray) {
  if (shape.kind === "sphere") return hitSphere(shape, ray);
  if (shape.kind === "box") return hitBox(shape, ray);
  return hitFloor(shape, ray);
}

function normalAt(shape, point) {
  if (shape.kind === "sphere") return unit(subtract(point, shape.centre));
  if (shape.kind === "floor") return vector(0, 1, 0);
  if (Math.abs(point.x - shape.low.x) < EPSILON) return vector(-1, 0, 0);
  if (Math.abs(point.x - shape.high.x) < EPSILON) return vector(1, 0, 0);
  if (Math.abs(point.z - shape.low.z) < EPSILON) return vector(0, 0, -1);
  if (Math.abs(point.z - shape.high.z) < EPSILON) return vector(0, 0, 1);
  return vector(0, 1, 0);
}

function nearestHit(scene, ray) {
  scene.rays++;
  let nearest = null;
  for (const shape of scene.shapes) {
    const distance = distanceTo(shape, ray);
    if (distance === null || distance < EPSILON) continue;
    if (nearest === null || distance < nearest.distance) nearest = { shape, distance };
  }
  return nearest;
}

function lighting(scene, point, normal, reflected) {
  let total = scene.ambient;
  for (const light of scene.lights) {
    const offset = subtract(light.position, point);
    const direction = unit(offset);
    const facing = dot(normal, direction);
    if (facing <= 0) continue;
    const blocker = nearestHit(scene, { origin: point, direction });
    if (blocker !== null && blocker.distance < length(offset)) continue;
    let shine = Math.max(0, dot(reflected, direction));
    for (let i = 0; i < 4; i++) shine *= shine;
    total = add(total, scale(light.colour, facing + shine));
  }
  return total;
}

function trace(scene, ray, bounces) {
  const hit = nearestHit(scene, ray);
  if (hit === null) return scale(scene.sky, 1 - ray.direction.y / 2);
  const point = add(ray.origin, scale(ray.direction, hit.distance));
  const normal = normalAt(hit.shape, point);
  const reflected = subtract(ray.direction, scale(normal, 2 * dot(ray.direction, normal)));
  const { material } = hit.shape;
  const colour = multiply(material.colourAt(point), lighting(scene, point, normal, reflected));
  if (material.mirror === 0 || bounces === MAX_BOUNCES) return colour;
  const mirrored = trace(scene, { origin: point, direction: reflected }, bounces + 1);
  return add(scale(colour, 1 - material.mirror), scale(mirrored, material.mirror));
}

function buildScene() {
  const tiles = chequered(vector(0.9, 0.9, 0.9), vector(0.1, 0.1, 0.2));
  const shapes = [{ kind: "floor", height: 0, material: tiles }];
  for (let i = 0; i < 12; i++) {
    const x = (i % 4) * 2.1 - 3.3;
    const z = Math.floor(i / 4) * 2.3 - 1.1;
    const material = plain(vector(0.3 + (i % 3) * 0.3, 0.9 - i / 16, 0.2 + (i % 2) * 0.6), (i % 3) * 0.35);
    if (i % 5 === 2) {
      shapes.push({ kind: "box", low: vector(x - 0.6, 0, z - 0.6), high: vector(x + 0.6, 1.3, z + 0.6), material });
    } else {
      shapes.push({ kind: "sphere", centre: vector(x, 0.8, z), radius: 0.8, material });
    }
  }
  const lights = [
    { position: vector(-6, 8, -5), colour: vector(0.7, 0.6, 0.5) },
    { position: vector(5, 6, -3), colour: vector(0.3, 0.4, 0.6) },
  ];
  return { shapes, lights, ambient: vector(0.1, 0.1, 0.1), sky: vector(0.4, 0.6, 0.9), rays: 0 };
}

const toByte = (level) => Math.floor(255 * Math.sqrt(Math.min(1, level)));

function render(scene, eye, target, size) {
  const forward = unit(subtract(target, eye));
  const right = unit(cross(vector(0, 1, 0), forward));
  const up = cross(forward, right);
  const pixels = [];
  for (let row = 0; row < size; row++) {
    for (let column = 0; column < size; column++) {
      const across = scale(right, (column + 0.5) / size - 0.5);
      const upward = scale(up, 0.5 - (row + 0.5) / size);
      const colour = trace(scene, { origin: eye, direction: unit(add(forward, add(across, upward))) }, 0);
      pixels.push({ red: toByte(colour.x), green: toByte(colour.y), blue: toByte(colour.z) });
    }
  }
  return pixels;
}

function main(size) {
  const scene = buildScene();
  let digest = 0;
  let bright = 0;
  for (const { red, green, blue } of render(scene, vector(1.7, 4.2, -7.9), vector(0, 0.5, 1), size)) {
    digest = (digest * 31 + red + 3 * green + 7 * blue) % 1000003;
    if (red + green + blue > 600) bright++;
  }
  console.log(`rays ${scene.rays} bright ${bright} digest ${digest}`);
}

main(Number(process.argv[2] ?? 400));
