import { useButler } from "../support/server";
import { expectAccessible, useConsole } from "./support";

const butler = useButler();
const ui = useConsole(butler);

ui.test("the shell loads under a strict policy", async () => {
  const page = await ui.open("/nowhere");
  await page.getByRole("heading", { name: "No such page" }).waitFor();
  await expectAccessible(page);
});
