// dspcsd
