import { Ajv2020 } from "ajv/dist/2020";
import fc from "fast-check";
import { toPortableSchema } from "../../../domain/models/portable-schema";
import { APIS, startProvider, stream } from "../../support/providers/provider";
import { sse, textEvents } from "../../support/providers/streams";

const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const [string, number] = [{ type: "string" }, { type: "number" }];
const KEYWORDS =
  "type description properties required additionalProperties items anyOf enum minimum maximum default";

function expectPortable(schema) {
  expect(KEYWORDS.split(" ")).toEqual(expect.arrayContaining(Object.keys(schema)));
  expect([typeof schema.type, typeof schema.anyOf].toSorted().join()).toMatch(/^(string|object),undefined$/);
  expect("items" in schema).toBe(schema.type === "array");
  expect(Object.keys(schema.properties ?? {})).toEqual(expect.arrayContaining(schema.required ?? []));
  const { properties = {}, anyOf = [], items, additionalProperties } = schema;
  for (const child of [...Object.values(properties), ...anyOf, items, additionalProperties])
    if (typeof child === "object") expectPortable(child);
}

test.each([
  [{ ...string, pattern: "\\S", minLength: 1, maxLength: 100_000 }, string],
  [
    { ...string, description: "A code.", pattern: "^[A-Z]+$", maxLength: 3 },
    { ...string, description: "A code. (maxLength 3, pattern ^[A-Z]+$)" },
  ],
  [
    { ...string, format: "uri" },
    { ...string, description: "(format uri)" },
  ],
  [
    { type: "integer", minimum: 1, maximum: Number.MAX_SAFE_INTEGER },
    { type: "integer", minimum: 1 },
  ],
  [
    { type: "array", items: string, maxItems: 5000 },
    { type: "array", items: string },
  ],
  [
    { type: "array", prefixItems: [string, number] },
    { type: "array", items: { anyOf: [string, number] } },
  ],
  [{ type: ["string", "null"] }, { anyOf: [string, { type: "null" }] }],
  [{ oneOf: [string, number] }, { anyOf: [string, number] }],
  [{ const: "on" }, { ...string, enum: ["on"] }],
  [{ enum: [1, 2] }, { ...number, description: "(one of [1,2])" }],
  [
    { $ref: "#/$defs/a~1b", description: "Mine." },
    { ...string, description: "Mine." },
  ],
  [{ $ref: "#" }, { type: "object" }],
  [object({ pattern: string, $ref: number }), object({ pattern: string, $ref: number })],
])("%j is sent as %j", (full, portable) => {
  const schema = object({ x: full }, { $defs: { "a/b": string }, $schema: "draft" });
  expect(toPortableSchema(schema)).toEqual({ schema: object({ x: portable }) });
});

test("options at the root become one object", () => {
  const by = (name) => object({ kind: { const: name }, [name]: string }, { required: ["kind", name] });
  const kind = { anyOf: ["id", "url"].map((name) => ({ ...string, enum: [name] })) };
  expect(toPortableSchema({ anyOf: [by("id"), by("url")] }).schema).toEqual(
    object({ kind, id: string, url: string }, { required: ["kind"], description: "Needs one of: id; url." }),
  );
});

test("a name that an option only requires is a property, of its own type if it has one", () => {
  const anyOf = [{ required: ["id"] }, { required: ["url"] }];
  const anyValue = toPortableSchema(object({ x: {} })).schema.properties.x;
  const description = "Needs one of: id; url.";
  expect(toPortableSchema({ type: "object", anyOf }).schema).toEqual(
    object({ id: anyValue, url: anyValue }, { description }),
  );
  expect(toPortableSchema(object({ id: string }, { anyOf })).schema).toEqual(
    object({ id: string, url: anyValue }, { description }),
  );
});

test("a schema that is no object, or that unfolds without end, is a problem", () => {
  const $defs = Object.fromEntries(
    Array.from({ length: 25 }, (_, at) => {
      const next = { $ref: `#/$defs/${at + 1}` };
      return [at, object({ left: next, right: next })];
    }),
  );
  const wordy = { ...$defs, 4: { ...string, description: "x".repeat(100_000) } };
  expect(toPortableSchema({ $ref: "#/$defs/0", $defs: wordy }).problem).toMatch(/characters/);
  expect(toPortableSchema(string).problem).toMatch(/not describe an object/);
  expect(toPortableSchema({ $ref: "#/$defs/0", $defs }).problem).toMatch(/more than 5000 parts/);
});

test("a small schema does not become a huge one", () => {
  const names = (length) => Array.from({ length }, (_, at) => `f${at}`);
  const nest = (depth) =>
    depth === 0 ? string : { type: "object", required: names(9), additionalProperties: nest(depth - 1) };
  const wordy = { description: "x".repeat(5000), anyOf: names(500).map((name) => ({ const: name })) };

  expect(JSON.stringify(toPortableSchema(nest(4)).schema).length).toBeLessThan(5000);
  expect(toPortableSchema({ required: names(6000) }).problem).toMatch(/more than/);
  expect(toPortableSchema(object({ x: { anyOf: [wordy, number] } })).problem).toMatch(/more than/);
});

test("any schema becomes portable, and still takes what it took", () => {
  const name = fc.constantFrom("a", "b");
  const { schema, root } = fc.letrec((tie) => {
    const some = fc.array(tie("schema"), { minLength: 1, maxLength: 2 });
    const objects = fc.record({
      type: fc.constant("object"),
      properties: fc.dictionary(name, tie("schema"), { noNullPrototype: true }),
      required: fc.uniqueArray(name),
    });
    const unionOf = (options) =>
      fc
        .tuple(fc.constantFrom("anyOf", "oneOf", "allOf"), options)
        .map((entry) => Object.fromEntries([entry]));
    const leaves = [{}, string, number, { type: "array" }, { type: ["string", "null"] }, { enum: ["x", 1] }];
    return {
      schema: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...leaves),
        objects,
        unionOf(some),
        fc.record({ type: fc.constant("array"), items: tie("schema") }),
      ),
      root: fc.oneof(objects, unionOf(fc.array(objects, { minLength: 1, maxLength: 3 }))),
    };
  });
  const value = fc.constantFrom("x", "y", 1, null, [], ["x"], [1], {}, { a: "x" }, { a: 1, b: "x" });
  const ajv = new Ajv2020({ strict: false });
  let taken = 0;
  const property = fc.property(
    fc.oneof(
      root,
      schema.map((a) => object({ a })),
    ),
    fc.array(value, { minLength: 8 }),
    (full, values) => {
      const portable = toPortableSchema(full).schema;
      expect(portable).toMatchObject({ type: "object", properties: {} });
      expectPortable(portable);
      const names = Object.keys(portable.properties);
      for (const args of values.map((each) => Object.fromEntries(names.map((key) => [key, each])))) {
        if (!ajv.validate(full, args) || !full.type) continue;
        taken++;
        expect(ajv.validate(portable, args)).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 20261229, numRuns: 150 });
  expect(taken).toBeGreaterThan(100);
});

test.each(APIS)("%s sends the portable schema, and an open one where there is none", async (api) => {
  const provider = await startProvider(api, stream(sse(textEvents(api))));
  const tools = [object({ text: { ...string, pattern: "\\S" } }), string].map((parameters, at) => ({
    name: `tool${at}`,
    description: "Works.",
    parameters,
  }));
  const body = await provider.bodyOf({ tools });

  expect(body.tools.map((tool) => tool.input_schema ?? (tool.function ?? tool).parameters)).toEqual([
    object({ text: string }),
    object({}, { additionalProperties: true }),
  ]);
});

test("a short schema that would take seconds to merge, or megabytes to write out, has no portable form", () => {
  const many = Array.from({ length: 1000 }, (_, index) => index);
  const merged = { allOf: many.map((index) => ({ properties: { [`p${index}`]: {} } })) };
  const union = {
    description: "x".repeat(15_000),
    anyOf: many.map((minimum) => ({ type: "number", minimum })),
  };
  for (const schema of [merged, { properties: { a: { anyOf: [union, { type: "null" }] } } }])
    expect(toPortableSchema(schema).problem).toMatch(/more than/);
});
