import { readFile } from "node:fs/promises";
import { expectAccessible, screenshots, useConsole } from "../../support/console";
import { meeting } from "../../support/council";
import { useButler } from "../../support/server";

const butler = useButler();
const ui = useConsole(butler);

ui.test(
  "a council goes from a corrected direction and panel, through a live debate and a ruling, to its documents",
  async () => {
    let vote!: () => void;
    const mayVote = new Promise<void>((resolve) => (vote = resolve));
    butler.model.play(
      meeting({
        direction: ({ dialogue }) =>
          (dialogue.length > 0 && {
            topic: "Leave for everyone",
            scope: dialogue[0].text,
            deliverable: "policy",
            isSoftware: false,
            stakes: "exploration",
            language: "en",
          }) ||
          undefined,
        position: ({ you }) => (you.role === "Legal" ? { statement: "<b>Lawful</b> as it is" } : undefined),
        async ballot({ you }) {
          await mayVote;
          return {
            vote: "for",
            selfScore: you.role === "Legal" ? 80 : 90,
            reason: `Sound, says ${you.role}`,
            kind: "direction",
          };
        },
      }),
    );
    const page = await ui.open("/councils");
    const part = (name: string) => page.getByRole("region", { name, exact: true });
    const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
    await press("New council");
    await press("Start");
    await page.getByText("must not be empty", { exact: true }).waitFor();
    await page.getByLabel("Topic").fill("A leave policy");
    await screenshots(page, "council-new");
    await press("Start");

    await page.getByLabel("Or ask the host").fill("Include part-timers");
    await press("Send back to the host");
    await page.getByRole("heading", { name: "Leave for everyone" }).waitFor();
    await page.getByRole("button", { name: "Approve" }).waitFor();
    await page.getByLabel("Deliverable").fill("handbook");
    await screenshots(page, "council-direction");
    await press("Approve");

    await press("Add seat");
    const seat = page.getByRole("group", { name: "Seat 4" });
    await seat.getByLabel("Role").fill("Legal");
    await seat.getByLabel("Weight").fill("2");
    await seat.getByLabel("Model").fill("nowhere/x");
    await press("Approve");
    await seat.getByText('names the unknown provider "nowhere"').waitFor();
    await expectAccessible(page);
    await screenshots(page, "council-panel");
    await seat.getByLabel("Model").fill("");
    await press("Approve");

    await part("Debate").getByText("<b>Lawful</b> as it is").waitFor();
    expect(await page.locator("[aria-current=step]").innerText()).toBe("Debate");
    await screenshots(page, "council-debate");
    vote();
    await page.getByLabel("Note for the record").fill("Fine by me");
    await screenshots(page, "council-ruling");
    await press("Approve");

    await part("Documents").getByRole("heading", { name: "Leave policy" }).waitFor();
    await part("Score")
      .getByRole("button", { name: /1\. Days.*approved by you\s*85/ })
      .click();
    await part("Score").getByText("mean of 86, less 1 in deductions, gives 85").waitFor();
    const remarks = await part("Score").getByRole("article").allTextContents();
    expect(remarks).toHaveLength(5);
    expect(remarks[3]).toMatch(/Legal.*for.*80 · weight 2.*Sound, says Legal/);
    expect(remarks[4]).toMatch(/Critic.*low objection.*unresolved.*−1.*Costly/);
    await expectAccessible(page);
    await screenshots(page, "council-done");

    const id = page.url().split("/").at(-1);
    expect(await butler.get(`/councils/${id}`)).toMatchObject({
      direction: { scope: "Include part-timers", deliverable: "handbook" },
      items: [{ ruling: "approved", rulingNote: "Fine by me" }],
    });
    await page.getByRole("tab", { name: "minutes.md" }).click();
    await part("Documents")
      .getByRole("heading", { name: /Minutes/ })
      .waitFor();
    const [file] = await Promise.all([page.waitForEvent("download"), press("Download the ballot file")]);
    expect(JSON.parse(await readFile(await file.path(), "utf8"))).toEqual(
      await butler.get(`/councils/${id}/ballots`),
    );

    await ui.open("/councils");
    await page.getByRole("main").getByRole("link", { name: "A leave policy" }).waitFor();
    await screenshots(page, "councils");
  },
);
