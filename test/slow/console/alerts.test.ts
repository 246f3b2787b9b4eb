import { resolveOthers, saveAlert } from "../../../db/queries/watchdog/alerts";
import { recordPass } from "../../../db/queries/watchdog/processes";
import { expectAccessible, PHONE, screenshots, useConsole } from "../../support/console";
import { mainJob } from "../../support/model";
import { useButler } from "../../support/server";
import { until } from "../../support/wait";

const butler = useButler();
const ui = useConsole(butler);

ui.test("alerts are listed and filtered, with when each layer last ran", async () => {
  await recordPass(butler.db, "l1", "ok");
  for (const [kind, message] of [
    ["service_down", "Temporal does not answer."],
    ["provider_down", "<b>openai</b> keeps failing"],
  ] as const) {
    const finding = { kind, message, subject: kind, isLasting: true };
    await saveAlert(butler.db, finding, undefined, {
      diagnostics: { restarts: 2, activeAgents: ["butler", "code"] },
      isSummarised: false,
    });
  }
  await resolveOthers(butler.db, ["service_down"], []);
  const page = await ui.open("/alerts");
  await page
    .getByRole("article", { name: "Provider down" })
    .getByText("<b>openai</b> keeps failing")
    .waitFor();
  const { layers } = await butler.get("/watchdog");
  expect(await page.getByRole("group", { name: /^L1/ }).locator("time").getAttribute("datetime")).toBe(
    layers[0].lastRanAt,
  );
  await page.getByRole("group", { name: /^L3/ }).getByText("Has not run yet").waitFor();
  expect(await page.getByRole("article").count()).toBe(1);

  await page.getByText("All", { exact: true }).click();
  await page.getByRole("article", { name: "Service down" }).getByText("resolved", { exact: true }).waitFor();
  await page.emulateMedia({ colorScheme: "dark" });
  await expectAccessible(page);
  await screenshots(page, "alerts");
  await page.getByLabel("Kind").selectOption("stuck_agent");
  await page.getByText("No alert matches.").waitFor();
});

ui.test("usage is drawn as a chart, and its table has the server's sums", async () => {
  butler.model.play(mainJob);
  await butler.run("Plan a meetup");
  const page = await ui.open("/usage");
  await page.getByLabel("Measure").selectOption("modelCalls");
  await page.getByLabel("Split by").selectOption("assistant");
  const cells = page.getByRole("row", { name: /^butler/ }).getByRole("cell");
  await cells.first().waitFor();
  expect((await cells.allInnerTexts()).slice(1)).toEqual(["2", "200", "20", "0", "0"]);
  const bars = page
    .getByRole("figure", { name: "Model calls by day" })
    .locator(".recharts-bar-rectangle path");
  await bars.nth(3).waitFor();
  expect(await bars.count()).toBe(4);
  await screenshots(page, "usage");
  await page.setViewportSize(PHONE);
  await until(async () => (await page.locator(".recharts-wrapper").boundingBox())!.width < PHONE.width);
  await expectAccessible(page);
});
