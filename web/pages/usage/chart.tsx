import "@mantine/charts/styles.css";
import { BarChart } from "@mantine/charts";
import { ColorSwatch, Group, Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { UsageRow } from "../../../domain/contracts/usage";
import { Strong } from "../../components/text";
import { type Grouping, type Measure, MEASURES } from "./measures";

/** Whatever ranks below these is summed in grey. */
const HUES = ["indigo", "teal", "orange", "grape", "cyan"];

interface Props {
  rows: UsageRow[];
  days: string[];
  measure: Measure;
  group: Grouping;
  /** The group's values, largest first. */
  ranked: string[];
}

export function UsageChart({ rows, days, measure, group, ranked }: Props): ReactNode {
  const { label, format } = MEASURES[measure];
  // Series go by number, since the chart would read the dot in a model's name as a path.
  const series = (group === "day" ? [label] : ranked.slice(0, HUES.length + 1)).map((name, index) => ({
    name: `series${index}`,
    label: index < HUES.length || ranked.length === HUES.length + 1 ? name : "others",
    color: `var(--mantine-color-${HUES[index] ?? "gray"}-6)`,
  }));
  const byDay = new Map(days.map((day) => [day, {} as Record<string, number>]));
  for (const row of rows) {
    const sums = byDay.get(row.day ?? "");
    const name = series[group === "day" ? 0 : Math.min(ranked.indexOf(row[group] ?? ""), HUES.length)]?.name;
    if (sums && name) sums[name] = (sums[name] ?? 0) + row[measure];
  }
  const data = [...byDay].map(([day, sums]) => ({
    day: new Date(day).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" }),
    ...sums,
  }));
  return (
    <Paper component="figure" m={0} withBorder p="sm">
      <Strong component="figcaption" mb="md">
        {label} by day
      </Strong>
      <BarChart
        h={260}
        type="stacked"
        data={data}
        dataKey="day"
        series={series}
        valueFormatter={format}
        tickLine="none"
        xAxisProps={{ minTickGap: 24, interval: "equidistantPreserveEnd" }}
        yAxisProps={{ width: "auto", allowDecimals: measure === "costUsd" }}
        barChartProps={{ title: `${label} by day` }}
      />
      <Group gap="md" mt="sm" justify="center">
        {series.map((each) => (
          <Group key={each.name} gap={6} wrap="nowrap">
            <ColorSwatch size={10} color={each.color} withShadow={false} />
            <Text size="xs" className="verbatim">
              {each.label}
            </Text>
          </Group>
        ))}
      </Group>
    </Paper>
  );
}
