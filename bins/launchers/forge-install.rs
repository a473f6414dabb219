mod launch;

use launch::main;
