// The suites are loaded here, and not as test files of their own, so that they share one browser.
import { afterAll, beforeAll } from 'vitest';
import { startBrowser, stopBrowser } from './visit.js';

import './flow.suite.js';
import './recovery.suite.js';
import './viewer.suite.js';
import './recipe.suite.js';
import './overrides.suite.js';
import './setup.suite.js';
import './intake.suite.js';
import './results.suite.js';
import './calling.suite.js';
import './tables.suite.js';
import './state.suite.js';
import './verdict.suite.js';
import './figures.suite.js';
import './sequences.suite.js';
import './widening.suite.js';
import './kept-work.suite.js';
import './finding.suite.js';
import './formats.suite.js';
import './language.suite.js';
import './speech.suite.js';
import './deploy.suite.js';
import './offline.suite.js';
import './accessibility.suite.js';

beforeAll(startBrowser);
afterAll(stopBrowser);
