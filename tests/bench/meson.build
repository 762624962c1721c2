foreach program : ['peak', 'zipf']
  executable(program, program + '.c', dependencies: libferry_dependency)
endforeach
