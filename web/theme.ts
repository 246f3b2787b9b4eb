import { createTheme, type CSSVariablesResolver } from "@mantine/core";

const dialog = {
  defaultProps: { closeButtonProps: { "aria-label": "Close" } },
  styles: { title: { fontWeight: 600 } },
};

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 8,
  defaultRadius: "md",
  respectReducedMotion: true,
  cursorType: "pointer",
  headings: { fontWeight: "600" },
  components: {
    Badge: { defaultProps: { variant: "light", tt: "none", fw: 600 } },
    ActionIcon: { defaultProps: { variant: "subtle", color: "gray" } },
    Modal: dialog,
    Drawer: dialog,
  },
});

/** Mantine's own coloured and dimmed text falls short of WCAG AA's contrast, so every hue is moved here. */
export const readableColors: CSSVariablesResolver = ({ colors }) => {
  const hues = Object.keys(colors).filter((name) => name !== "dark");
  const text = (shade: (hue: string) => string): Record<string, string> =>
    Object.fromEntries(
      hues.flatMap((hue) =>
        ["text", "light-color", "outline"].map((use) => [`--mantine-color-${hue}-${use}`, shade(hue)]),
      ),
    );
  return {
    variables: {},
    light: {
      ...text((hue) => `color-mix(in srgb, var(--mantine-color-${hue}-9) 70%, black)`),
      "--mantine-color-dimmed": "#5c636a",
      "--mantine-color-placeholder": "#6c737a",
      "--mantine-color-error": "var(--mantine-color-red-9)",
      "--mantine-color-anchor": "var(--mantine-color-indigo-8)",
      "--mantine-color-red-filled": "var(--mantine-color-red-9)",
    },
    dark: {
      ...text((hue) => `var(--mantine-color-${hue}-2)`),
      "--mantine-color-dimmed": "#a8a8a8",
      "--mantine-color-placeholder": "#9c9c9c",
      "--mantine-color-error": "var(--mantine-color-red-4)",
      "--mantine-color-anchor": "var(--mantine-color-indigo-3)",
      "--mantine-color-red-filled": "var(--mantine-color-red-9)",
    },
  };
};
