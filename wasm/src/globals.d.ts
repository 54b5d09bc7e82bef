// What scripts/lib/module.mjs supplies while bundling.

declare const PACKAGE_VERSION: string;
declare const RECIPE_NAMES: string[];

declare module '#engine/*' {
  const create: (options: object) => Promise<unknown>;
  export default create;
}
