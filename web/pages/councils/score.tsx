/** The verdict, which opens down to each ballot and objection. Every number is the server's. */
import { Accordion, Badge, Group, List, Paper, Progress, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Council } from "../../../domain/council/schema";
import { Muted, Strong, Verbatim } from "../../components/text";
import { figure, type ScoredItem } from "./labels";
import { Ballots, Caption, Objections } from "./remarks";

const OUTCOMES: Record<NonNullable<Council["outcome"]>, [label: string, color: string]> = {
  passed: ["Passed", "green"],
  no_consensus: ["No consensus", "orange"],
};

export function Score({ council }: { council: Council }): ReactNode {
  const { score, threshold, floor, outcome, reasons, items } = council;
  const [label, color] = outcome ? OUTCOMES[outcome] : ["So far", "indigo"];
  return (
    <>
      <Paper withBorder p="md">
        <Group gap="sm" mb="xs">
          <Text fz={32} fw={700} lh={1}>
            {score === null ? "–" : figure(score)}
          </Text>
          <Badge size="lg" color={color}>
            {label}
          </Badge>
          <Muted ml={{ sm: "auto" }}>
            Needs {threshold} overall, and {floor} for each item
          </Muted>
        </Group>
        <Progress aria-label="Overall score" value={score ?? 0} color={color} />
        {reasons.length > 0 && (
          <List size="sm" mt="sm">
            {reasons.map((reason, index) => (
              <List.Item key={index}>{reason.charAt(0).toUpperCase() + reason.slice(1)}</List.Item>
            ))}
          </List>
        )}
      </Paper>
      <Accordion multiple order={3} variant="contained">
        {items.map(
          (item, index) =>
            item.score !== undefined && (
              <Accordion.Item key={index} value={String(index)} bg="transparent">
                <Accordion.Control>
                  <Group component="span" gap="xs" pr="xs">
                    <Strong span flex="1 1 8rem" className="verbatim">
                      {index + 1}. {item.title}
                    </Strong>
                    {item.kind !== "general" && (
                      <Badge component="span" color="gray">
                        {item.kind}
                      </Badge>
                    )}
                    <Standing item={item} />
                    <Text span fw={700}>
                      {figure(item.score)}
                    </Text>
                  </Group>
                </Accordion.Control>
                <Accordion.Panel>
                  <Breakdown item={item} />
                </Accordion.Panel>
              </Accordion.Item>
            ),
        )}
      </Accordion>
    </>
  );
}

function Standing({ item: { ruling, passed, reasons = [] } }: { item: ScoredItem }): ReactNode {
  const [label, color] = ruling
    ? [`${ruling} by you`, ruling === "approved" ? "green" : "gray"]
    : reasons.length === 0
      ? ["passed", "green"]
      : [passed ? "falls short" : "not passed", "orange"];
  return (
    <Badge component="span" color={color}>
      {label}
    </Badge>
  );
}

function Breakdown({ item }: { item: ScoredItem }): ReactNode {
  const { mean = 0, score = 0, deductions = [], rounds, objections, ruling, rulingNote } = item;
  const ballots = rounds.findLast(({ votes }) => votes.length > 0)?.votes ?? [];
  const deducted = deductions.reduce((sum, { points }) => sum + points, 0);
  return (
    <Stack gap="sm">
      <Text size="sm">
        The ballots' weighted mean of {figure(mean)}, less {figure(deducted)} in deductions, gives{" "}
        {figure(score)}.
        {ballots.some(({ vote }) => vote === "against") &&
          " The score of a vote against is capped before it enters the mean."}
        {ruling === "rejected" && " A rejected item does not count towards the overall score."}
      </Text>
      {rulingNote && <Verbatim>Your note: {rulingNote}</Verbatim>}
      <Caption>Ballots</Caption>
      <Ballots votes={ballots} deductions={deductions} />
      {objections.length > 0 && <Caption>Objections</Caption>}
      <Objections objections={objections} deductions={deductions} />
    </Stack>
  );
}
