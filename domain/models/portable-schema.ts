/**
 * A tool's JSON Schema in the few keywords that every model server takes. One schema that a server
 * refuses fails the whole request. The result only ever allows more, so arguments are still checked
 * against the full schema, and what a model needs to know of a dropped keyword is said in words.
 */
import { isJsonObject, type Json, type JsonObject } from "./model";

export type PortableSchema = { schema: JsonObject; problem?: undefined } | { problem: string };

/** With no `type` and no `anyOf`, it stands for any value. */
type Shape = {
  type?: string;
  description?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape;
  items?: Shape;
  anyOf?: Shape[];
  enum?: string[];
  minimum?: number;
  maximum?: number;
  default?: Json;
};

interface Walk {
  root: JsonObject;
  /** The schemas that are being converted, from the root down. */
  path: JsonObject[];
  left: { parts: number; chars: number };
}

/** References are written out in place, so a small schema can stand for a huge one. */
const MAX_PARTS = 5000;
const MAX_CHARS = 1_000_000;
const MAX_DEPTH = 64;
/** A larger bound is a safety limit that a model has no need to hear of. */
const MAX_TOLD_BOUND = 1000;
const MAX_TOLD_PATTERN_CHARS = 80;

const TYPES = new Set<Json>(["string", "number", "integer", "boolean", "object", "array", "null"]);
/** llama.cpp reads `{}` as "an object", so any value is spelled out. */
const PLAIN_VALUES = ["string", "number", "boolean", "object", "null"].map((type) => ({ type }));
const ANY_VALUE = [...PLAIN_VALUES, { type: "array", items: { anyOf: PLAIN_VALUES } }];

class TooLarge extends Error {}

export function toPortableSchema(schema: JsonObject): PortableSchema {
  let shape: Shape;
  try {
    shape = toShape(schema, { root: schema, path: [], left: { parts: MAX_PARTS, chars: MAX_CHARS } });
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    return {
      problem: `Its schema has more than ${MAX_PARTS} parts, ${MAX_CHARS} characters or ${MAX_DEPTH} levels.`,
    };
  }
  const objects = (shape.anyOf ?? [shape]).filter(({ type = "object" }) => type === "object");
  if (objects.length === 0) return { problem: "Its schema does not describe an object of arguments." };
  const root = shape.anyOf ? both(flatten(objects), { description: shape.description }) : shape;
  return { schema: { type: "object", properties: {}, ...toJson({ ...root, type: "object" }) } };
}

function spend({ left }: Walk, { parts = 0, chars = 0 }: Partial<Walk["left"]>): void {
  left.parts -= parts;
  left.chars -= chars;
  if (left.parts < 0 || left.chars < 0) throw new TooLarge();
}

function toShape(schema: Json | undefined, outer: Walk): Shape {
  if (outer.path.length > MAX_DEPTH) throw new TooLarge();
  spend(outer, { parts: 1 });
  if (!isJsonObject(schema)) return {};
  const texts = [schema.description, choicesOf(schema), schema.required, schema.default];
  spend(outer, { chars: JSON.stringify(texts).length });
  // A schema that holds itself is written out once.
  if (outer.path.includes(schema)) return either(typesOf(schema).map((type) => ({ type })));
  const walk = { ...outer, path: [...outer.path, schema] };

  const referred = typeof schema.$ref === "string" ? [findReferred(walk.root, schema.$ref)] : [];
  const all = [...referred, ...listOf(schema.allOf)].map((each) => toShape(each, walk));
  // Each merge copies every property so far.
  for (const { properties = {} } of all)
    spend(walk, { chars: 20 * (all.length - 1) * Object.keys(properties).length });
  const unions = [schema.anyOf, schema.oneOf].map((union) =>
    either(listOf(union).map((each) => toShape(each, walk))),
  );
  const own = either(typesOf(schema).map((type) => toTypedShape(type, schema, walk)));
  const isPlainDefault = typeof schema.default !== "object";
  const notes = { description: describe(schema), default: isPlainDefault ? schema.default : undefined };
  const shape: Shape = [...all, ...unions, own, notes].reduce(both);
  // A union around this one copies its notes to each of its options.
  const copied = `${shape.description ?? ""}${JSON.stringify(shape.default) ?? ""}`;
  spend(walk, { chars: copied.length * (shape.anyOf?.length ?? 0) });
  return shape;
}

function typesOf(schema: JsonObject): string[] {
  const named = [schema.type ?? []].flat().filter((type): type is string => TYPES.has(type));
  if (named.length > 0) return schema.nullable === true ? [...named, "null"] : named;
  if (schema.properties || schema.required || schema.additionalProperties) return ["object"];
  if (schema.items || schema.prefixItems) return ["array"];
  return [...new Set(choicesOf(schema).map(typeOf))];
}

function toTypedShape(type: string, schema: JsonObject, walk: Walk): Shape {
  if (type === "object") return toObjectShape(schema, walk);
  if (type === "array") {
    const items = [...listOf(schema.prefixItems), ...[schema.items ?? []].flat()].filter(isJsonObject);
    return { type, items: either(items.map((each) => toShape(each, walk))) };
  }
  if (type === "string") {
    const choices = choicesOf(schema).filter((choice) => typeof choice === "string");
    return { type, enum: choices.length > 0 && !choices.includes("") ? choices : undefined };
  }
  const bound = (value: Json | undefined): number | undefined =>
    typeof value === "number" && Math.abs(value) < 2 ** 31 ? value : undefined;
  const isNumber = type === "number" || type === "integer";
  return isNumber ? { type, minimum: bound(schema.minimum), maximum: bound(schema.maximum) } : { type };
}

function toObjectShape(schema: JsonObject, walk: Walk): Shape {
  const named = Object.entries(isJsonObject(schema.properties) ? schema.properties : {});
  const patterned = isJsonObject(schema.patternProperties) ? Object.values(schema.patternProperties) : [];
  const others = [...patterned, schema.additionalProperties].filter(Boolean);
  const required = listOf(schema.required).filter((name) => typeof name === "string");
  // A name that is only required becomes a property too.
  spend(walk, { parts: new Set([...required, ...named.map(([name]) => name)]).size - named.length });
  return {
    type: "object",
    properties: Object.fromEntries(
      named.filter(([, each]) => each !== false).map(([name, each]) => [name, toShape(each, walk)]),
    ),
    required,
    additionalProperties: others.length > 0 ? either(others.map((each) => toShape(each, walk))) : undefined,
  };
}

/** The description, then the dropped keywords that a model would otherwise trip over. */
function describe(schema: JsonObject): string | undefined {
  const { description, format, pattern } = schema;
  const choices = choicesOf(schema);
  const bounds = ["minLength", "maxLength", "minItems", "maxItems"].filter((keyword) => {
    const bound = schema[keyword];
    return typeof bound === "number" && bound <= MAX_TOLD_BOUND && (bound > 1 || keyword.startsWith("max"));
  });
  const isPatternTold =
    typeof pattern === "string" && !format && pattern !== "\\S" && pattern.length <= MAX_TOLD_PATTERN_CHARS;
  const notes = [
    ...["format", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", ...bounds]
      .map((keyword) => [keyword, schema[keyword]] as const)
      .flatMap(([keyword, value]) =>
        typeof value === "string" || typeof value === "number" ? `${keyword} ${value}` : [],
      ),
    ...(isPatternTold ? [`pattern ${pattern}`] : []),
    // Gemini takes only strings in an enum, and no empty one.
    ...(choices.some((choice) => choice === "" || (typeof choice !== "string" && choice !== null))
      ? [`one of ${JSON.stringify(choices)}`]
      : []),
  ];
  const parts = [typeof description === "string" && description, notes.length > 0 && `(${notes.join(", ")})`];
  return parts.filter(Boolean).join(" ") || undefined;
}

/** A value that fits any of the shapes. */
function either(shapes: Shape[]): Shape {
  const options = shapes.flatMap(({ anyOf, ...rest }) => anyOf?.map((each) => both(each, rest)) ?? rest);
  if (options.some(({ type }) => !type)) return {};
  const distinct = [...new Map(options.map((each) => [JSON.stringify(each), each])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

/** A value that fits both shapes. Where they disagree, the second one is kept. */
function both(first: Shape, second: Shape): Shape {
  const [one, other] = [first, second].map((shape) =>
    // Options beside a shape of its own would each need a copy of it.
    shape.anyOf?.every(({ type }) => type === "object") && (first.type ?? second.type) === "object"
      ? both(flatten(shape.anyOf), { description: shape.description })
      : shape,
  ) as [Shape, Shape];
  const merged: Shape = {
    ...one,
    ...Object.fromEntries(Object.entries(other).filter(([, value]) => value !== undefined)),
  };
  if (merged.anyOf) {
    const anyOf = one.anyOf ?? merged.anyOf;
    return { anyOf, description: merged.description, default: merged.default };
  }
  if (merged.type === "array") merged.items = both(one.items ?? {}, other.items ?? {});
  if (one.type !== "object" || other.type !== "object") return merged;
  return {
    ...merged,
    properties: mergeProperties([one, other], (shapes) => shapes.reduce(both)),
    required: [...(one.required ?? []), ...(other.required ?? [])],
  };
}

/** One object that takes whatever any of the options does. */
function flatten(options: Shape[]): Shape {
  const needs = options.map(({ required = [] }) => new Set(required));
  const required = [...(needs[0] ?? [])].filter((name) => needs.every((each) => each.has(name)));
  const sets = new Set(needs.map((each) => [...each].filter((name) => !required.includes(name)).join(" + ")));
  // An option may need a name that none describes, and llama.cpp writes only the names in `properties`.
  const properties = mergeProperties(options, either);
  const unnamed = needs.flatMap((each) => [...each]).filter((name) => !Object.hasOwn(properties, name));
  return {
    type: "object",
    description: sets.has("") ? undefined : `Needs one of: ${[...sets].join("; ")}.`,
    properties: { ...properties, ...Object.fromEntries(unnamed.map((name) => [name, {}])) },
    required,
    additionalProperties: options.some((each) => each.additionalProperties) ? {} : undefined,
  };
}

function mergeProperties(objects: Shape[], merge: (shapes: Shape[]) => Shape): Record<string, Shape> {
  const byName = new Map<string, Shape[]>();
  for (const [name, shape] of objects.flatMap(({ properties = {} }) => Object.entries(properties)))
    byName.set(name, [...(byName.get(name) ?? []), shape]);
  return Object.fromEntries(
    [...byName].map(([name, shapes]) => [name, shapes.length > 1 ? merge(shapes) : (shapes[0] ?? {})]),
  );
}

function toJson(shape: Shape): JsonObject {
  const { type, anyOf, items = {}, additionalProperties: others } = shape;
  const named = new Map(Object.entries(shape.properties ?? {}));
  // Gemini refuses a required name that is not a property, and llama.cpp would never write it.
  const required = [...new Set(shape.required)];
  // Whole copies of `others` would multiply at every level.
  for (const name of required) if (!named.has(name)) named.set(name, { type: others?.type });
  const json = {
    ...shape,
    anyOf: anyOf?.map(toJson) ?? (type ? undefined : ANY_VALUE),
    items: type === "array" ? toJson(items) : undefined,
    // To llama.cpp, empty `properties` means an empty object.
    properties:
      named.size > 0 ? Object.fromEntries([...named].map(([name, each]) => [name, toJson(each)])) : undefined,
    required: required.length > 0 ? required : undefined,
    additionalProperties: others && (others.type || others.anyOf ? toJson(others) : true),
  };
  return Object.fromEntries(Object.entries(json).filter(([, value]) => value !== undefined)) as JsonObject;
}

/** A reference that leads outside the schema, or nowhere, stands for any value. */
function findReferred(root: JsonObject, reference: string): Json | undefined {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  const keys = reference.split("/").slice(1);
  return keys
    .map((key) => unescape(key).replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<Json | undefined>((parent, key) => (Object(parent) as JsonObject)[key], root);
}

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const choicesOf = (schema: JsonObject): Json[] =>
  schema.const === undefined ? listOf(schema.enum) : [schema.const];
const typeOf = (value: Json): string =>
  value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
