import { replayTask } from "../../../db/queries/replays";
import { expectAccessible, PHONE, screenshots, useConsole } from "../../support/console";
import { badKey, call, delegate, say, spawn, together } from "../../support/model";
import { useButler } from "../../support/server";
import { gate, until } from "../../support/wait";

const butler = useButler();
const ui = useConsole(butler);

ui.test("the picture follows a task: its tree, what ran in parallel, a refusal and each step", async () => {
  const report = gate();
  const held = (text: string) => ({ text, hold: report.opened });
  butler.model.play({
    butler: [
      together(delegate("research", "Find a venue"), delegate("project", "List the steps")),
      say("Book **the library**."),
    ],
    research: [spawn("code", "Scrape the prices"), held("The library is free.")],
    project: [held("Three steps.")],
  });
  const { id } = await butler.start({ input: "Plan a meetup", limits: { maxDepth: 1 } });
  const page = await ui.open(`/tasks/${id}`);
  const gauge = (name: string) =>
    page.getByRole("meter", { name, exact: true }).getAttribute("aria-valuetext");

  await page.getByText("The depth brake refused a call by research. Its limit is 1.").waitFor();
  await until(async () => (await gauge("At work here")) === "2 of 10");
  report.open();
  await page.getByRole("region", { name: "Answer" }).getByText("the library").waitFor();
  await until(async () => (await gauge("Model calls")) === "5 of 200");
  await page.getByText("8 steps").waitFor();
  expect(await Promise.all(["Tokens", "Tool calls", "Agents", "Depth", "Rounds here"].map(gauge))).toEqual([
    "550 of 2M",
    "3 of 500",
    "2 of 30",
    "1 of 1",
    "1 of 3",
  ]);
  const bar = (agent: string) =>
    page
      .locator(".lane[aria-level='2']", { hasText: agent })
      .locator("[data-tone=model]")
      .last()
      .boundingBox();
  const [research, project] = [(await bar("research"))!, (await bar("project"))!];
  expect(Math.max(research.x, project.x)).toBeLessThan(
    Math.min(research.x + research.width, project.x + project.width),
  );
  expect(await page.getByRole("link", { name: "Temporal" }).getAttribute("href")).toContain(`task-${id}`);
  await page.getByRole("button", { name: /spawn_assistant.*refused: depth/ }).waitFor();
  await expectAccessible(page);

  await page.getByRole("button", { name: /project openai.*Three steps/ }).press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.reload();
  expect(await page.getByRole("dialog").innerText()).toMatch(
    /openai\/gpt-6-luna.*<\$0\.0001.*List the steps.*Three steps\./s,
  );
  await screenshots(page, "step");
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize(PHONE);
  await page.getByRole("button", { name: "Menu" }).waitFor();
  await expectAccessible(page);
});

ui.test("a recovery stands out, and a failed task is replayed on another model", async () => {
  butler.model.play({ butler: [badKey(), badKey(), say("Done at last.")] });
  const { id, sessionId } = await butler.run("Write the report");
  await replayTask(butler.db, id, { recovery: { max: 3 } });
  await butler.settled(id);
  const page = await ui.open(`/sessions/${sessionId}`);
  await page.getByText("🏥 Automatic recovery 1 of 3").waitFor();
  await screenshots(page, "failed");
  await page.getByRole("link", { name: "See the work" }).click();
  await page.getByText("🏥 Recovered by the watchdog after bad_key").waitFor();

  await page.getByRole("button", { name: "Replay" }).click();
  const model = page.getByRole("dialog").getByLabel("Model");
  await model.fill("nobody/model");
  await model.press("Enter");
  await page.locator("input[aria-invalid=true]").waitFor();
  await screenshots(page, "replay");
  await model.fill("openai/gpt-6-luna");
  await model.press("Enter");
  await page.getByRole("region", { name: "Answer" }).getByText("Done at last.").waitFor();
  expect(butler.model.calls.at(-1)!.model).toBe("gpt-6-luna");
});

ui.test("the list is filtered by status, and the failed tasks are replayed together", async () => {
  butler.model.play(({ request }) => (request === "Fine" ? say("Yes.") : badKey()));
  const [first, second] = await Promise.all(["First", "Second", "Fine"].map(butler.run));
  const page = await ui.open("/tasks");
  await page.getByRole("table").getByRole("link", { name: "Fine" }).waitFor();
  await expectAccessible(page);
  await screenshots(page, "tasks");
  await page.getByRole("radiogroup").getByText("failed").click();
  await until(async () => (await page.getByRole("table").getByRole("link").count()) === 2);

  butler.model.play(() => say("Mended."));
  await page.getByRole("button", { name: "Replay failed tasks" }).click();
  await page.getByRole("button", { name: "Replay 2 tasks" }).click();
  await page.getByText("No failed tasks.").waitFor();
  for (const { id } of [first!, second!]) expect((await butler.settled(id)).output).toBe("Mended.");
});

ui.test("of 1,000 steps, only those in view are drawn", async () => {
  butler.model.play({ butler: [call("no_such_tool"), say("Done.")] });
  const { id } = await butler.run("A long task");
  // Copies of a real step, as running a thousand would take a minute.
  await butler.db.query(
    `insert into steps (task_id, agent_id, step, run, kind, input, output, started_at, ended_at)
     select task_id, agent_id, n, run, kind, json_build_object('name', 'tool_' || n), output, started_at, ended_at
     from steps, generate_series(4, 1000) n where task_id = $1 and step = 2 order by n`,
    [id],
  );
  const page = await ui.open(`/tasks/${id}`);
  await page.getByText("1,000 steps").waitFor();
  const journal = page.getByRole("group", { name: "Journal" });
  await journal.press("End");
  await journal.getByText("tool_1000").waitFor();
  expect(await journal.getByRole("listitem").count()).toBeLessThan(40);

  // Another page starts at its top.
  await page.setViewportSize({ width: 1280, height: 300 });
  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await page.getByRole("table").waitFor();
  await page.goBack();
  await page.getByRole("region", { name: "Answer" }).scrollIntoViewIfNeeded();
  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await page.getByRole("table").waitFor();
  expect(await page.evaluate("scrollY")).toBe(0);
});
