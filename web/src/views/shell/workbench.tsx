import { Fragment, type ComponentChildren } from 'preact';
import { openFiles } from '../../state/intake';
import { models, rootOf, type OpenModel } from '../../state/models';
import { isNarrow, isSetupOpen, view, type View } from '../../state/navigation';
import { Button } from '../../ui/button';
import { FileButton } from '../../ui/file-button';
import { DataView } from '../data/data-view';
import { DeployView } from '../deploy/deploy-view';
import { GraphView } from '../graph/graph-view';
import { Explorer } from '../inspector/explorer';
import { RecipeView } from '../recipe/recipe-view';
import { ResultsView } from '../results/results-view';
import { SetupPanel } from '../setup/setup-panel';
import { TablesView } from '../tables/tables-view';
import { Brand } from './brand';
import { ModelList } from './model-list';
import { Tabs } from './tabs';
import { ThemeButton } from './theme-button';

const VIEWS: Record<View, (model: OpenModel) => ComponentChildren> = {
  setup: (model) => <SetupPanel model={rootOf(model)} />,
  graph: (model) => <Explorer model={model} of={GraphView} />,
  tables: (model) => <Explorer model={model} of={TablesView} />,
  data: (model) => <DataView model={rootOf(model)} />,
  recipe: (model) => <RecipeView model={rootOf(model)} />,
  results: (model) => <ResultsView model={model} />,
  deploy: (model) => <DeployView model={model} />,
};

export function Workbench({ model }: { model: OpenModel }) {
  const showsSide = isSetupOpen.value && !isNarrow.value;
  return (
    <div class={`app ${showsSide ? '' : 'without-side'}`}>
      <header class="top-bar">
        <div class="top-start">
          <Brand />
          {!isNarrow.value && (
            <Button
              kind="quiet"
              icon="panel"
              label={`${showsSide ? 'Hide' : 'Show'} the setup`}
              onClick={() => (isSetupOpen.value = !showsSide)}
            />
          )}
        </div>
        <Tabs />
        <div class="top-actions">
          {models.value.length > 1 && <ModelList shown={model} />}
          <FileButton kind="quiet" icon="folder" label="Open files" onFiles={openFiles} />
          <ThemeButton />
        </div>
      </header>
      {showsSide && (
        <aside class="side" key={model.setup} aria-label="Setup">
          {VIEWS.setup(model)}
        </aside>
      )}
      <main class="view" key={view.value}>
        <Fragment key={view.value === 'graph' || view.value === 'tables' || model.setup}>
          {VIEWS[view.value](model)}
        </Fragment>
      </main>
    </div>
  );
}
