import { ButlerClient } from "../../../client";
import { BUILT_IN_ASSISTANTS } from "../../../domain/agent/assistants";
import { modelSettings } from "../../../domain/models/model-settings";
import { chooseRouting, getChoice } from "../../../domain/models/routing";
import { fieldErrors } from "../../../domain/validation";
import { parseAssistantFile } from "../../../server/assistant-files";
import { badKey, delegate, say } from "../../support/model";
import { useButler } from "../../support/server";

describe("which settings a call gets", () => {
  function settingsOf({
    route = {},
    assistant = {},
    forced = undefined as string | undefined,
    failures = 0,
  }) {
    const code = { ...BUILT_IN_ASSISTANTS[1]!, ...assistant };
    const agents = [
      { key: "butler", tier: "strong", model: "a/1" },
      { key: "code", tier: "cheap", model: code.model ?? undefined },
    ] as const;
    const routes: any = [{ scope: "user", model: "a/1", fallbacks: ["a/2", "b/1"], ...route }];
    const routing = chooseRouting([...agents], {
      requested: null,
      forced,
      routes,
      providers: [],
      assistants: [code],
    });
    return getChoice(routing, "code", failures).settings;
  }
  const settings = { temperature: 0, maxOutputTokens: 50 };

  test("the more specific wins, setting by setting", () => {
    const assistant = { settings: { temperature: 1, topP: 0.5 } };
    const both = { topP: 0.5, maxOutputTokens: 50 };
    expect(settingsOf({ assistant, route: { tier: "cheap", settings } })).toEqual({
      ...both,
      temperature: 1,
    });
    expect(settingsOf({ assistant, route: { assistant: "code", settings } })).toEqual({
      ...both,
      temperature: 0,
    });
  });

  test("a fallback or a forced model of another provider gets only the output cap", () => {
    const route = { tier: "cheap", settings };
    const cap = { maxOutputTokens: 50 };
    expect([1, 2].map((failures) => settingsOf({ route, failures }))).toEqual([settings, cap]);
    expect(["a/9", "b/9"].map((forced) => settingsOf({ route, forced }))).toEqual([settings, cap]);
    expect(settingsOf({ assistant: { model: "a/1", settings }, forced: "b/9" })).toEqual(cap);
    expect(settingsOf({ assistant: { settings }, forced: "b/9" })).toEqual(settings);
  });
});

test.each([
  [{ temperature: 2.1 }, "temperature"],
  [{ topP: "1" }, "topP"],
  [{ effort: "" }, "effort"],
  [{ maxOutputTokens: 0 }, "maxOutputTokens"],
  [{ top_p: 1 }, "top_p"],
  [{ extraBody: [] }, "extraBody"],
  [{ extraBody: { a: Infinity } }, "extraBody"],
  [{ extraBody: { a: "x".repeat(10_000) } }, "extraBody"],
  [{ extraBody: { a: JSON.parse("[".repeat(11) + "]".repeat(11)) } }, "extraBody"],
  [{ extraBody: { max_completion_tokens: 1e6 } }, "extraBody"],
  [{ extraBody: { n_predict: -1 } }, "extraBody"],
  [{ extraBody: { extra_body: { models: ["dearer"] } } }, "extraBody"],
])("wrong settings are refused by field (%#)", (given, field) => {
  expect(fieldErrors(modelSettings.safeParse(given).error!, given)).toMatchObject([{ field }]);
});

test("an assistant's file has settings", () => {
  const parse = (yaml) =>
    parseAssistantFile("a.md", Buffer.from(`---\ndescription: A.\nsettings: ${yaml}\n---\nGo.`));
  expect(parse("{ temperature: 0, extraBody: { top_k: 5 } }").settings).toEqual({
    temperature: 0,
    extraBody: { top_k: 5 },
  });
  expect(() => parse("{ temperature: 3 }")).toThrow("settings.temperature: must be a number from 0 to 2");
});

describe("in a task", () => {
  const butler = useButler({ toml: { providers: { shell: { kind: "cli", command: ["true"] } } } });
  const client = () => new ButlerClient({ url: butler.url() });
  const capOf = ({ body }) => body.max_completion_tokens ?? body.max_tokens;
  afterEach(() => butler.db.query("delete from routes; delete from assistants"));

  test("they reach the provider, stay as the task began, and lower the reservation but never raise it", async () => {
    const settings = { temperature: 0, maxOutputTokens: 20, extraBody: { top_k: 5, stop: null } };
    const route = { tier: "strong", model: "openai/m" } as const;
    expect((await client().setRoute({ ...route, settings })).settings).toEqual(settings);
    await client().changeAssistant("code", { settings: { topP: 0.5, maxOutputTokens: 5000 } });
    butler.model.play({
      butler: [
        async () => {
          await client().setRoute(route);
          await client().changeAssistant("code", { settings: null });
          return delegate("code", "Fix");
        },
        say("Done"),
      ],
      code: [say("Fixed")],
    });

    const task = await butler.run({ input: "Go", limits: { maxOutputTokens: 1000 } });

    expect(butler.model.calls.map(capOf)).toEqual([20, 1000, 20]);
    expect(
      await butler.db.query(
        "select max_output_tokens as cap, capped_by from model_attempts where task_id = $1 order by started_at",
        [task.id],
      ),
    ).toEqual([20, 1000, 20].map((cap) => ({ cap, capped_by: null })));
    const [, code, last] = butler.model.calls.map(({ body }) => body);
    expect(last).toMatchObject({ temperature: 0, top_k: 5, stop: null });
    expect([code.top_p, code.temperature]).toEqual([0.5, undefined]);
    expect(await butler.get("/assistants/code")).not.toHaveProperty("settings");
  });

  test("a replay takes up a corrected setting", async () => {
    await client().addAssistant({ name: "poet", description: "Rhymes.", settings: { maxOutputTokens: 7 } });
    butler.model.play({ butler: [delegate("poet", "Go"), say("Done")], poet: [badKey(), say("Rhyme")] });
    const { id } = await butler.run("Go");

    await client().changeAssistant("poet", { settings: { maxOutputTokens: 9 } });
    await client().replay(id);
    await butler.settled(id);

    expect(butler.model.callsOf("poet").map(capOf)).toEqual([7, 9]);
  });

  test("an agent CLI can't take them", async () => {
    const change = { model: "shell/default", settings: { topP: 1 } };
    const refusal = { errors: [{ field: "settings" }] };
    await expect(client().setRoute({ assistant: "code", ...change })).rejects.toMatchObject(refusal);
    await expect(client().changeAssistant("code", change)).rejects.toMatchObject(refusal);
  });

  test("OpenAPI describes them", async () => {
    const { schemas } = (await butler.get("/openapi.json")).components;
    expect(Object.keys(schemas.ModelSettings.properties)).toEqual(Object.keys(modelSettings.shape));
    expect(schemas.ModelSettings.type).toBe("object");
  });
});
