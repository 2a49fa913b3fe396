// dspmarkersrc
